"""From Python: setting one input, one step and reading one speed, beside the same on MuJoCo."""

import timeit
from functools import partial
from typing import Any

import mujoco
import numpy as np

from ._harness.scene import STEP, STEP_COUNT, TIMES, Scene
from ._harness.timing import Clock, Options, fastest, judged, print_table, three_digits
from .scenes import car, gear_chain

_OURS = 'net.set("{part}", {field}=x); net.step(h); '
_SPELLINGS = {
    "MuJoCo by index": "data.ctrl[0] = x; mujoco.mj_step(model, data); speed = data.qvel[0]",
    "MuJoCo by name": 'data.actuator("{part}").ctrl = x; mujoco.mj_step(model, data); '
    'speed = data.joint("{part}").qvel[0]',
    "shaftnet": _OURS + 'speed = net.state().parts["{part}"].speed',
    "shaftnet, state kept": _OURS + 'state = net.state(); speed = state.parts["{part}"].speed',
}


def _seconds(scene: Scene, statement: str, values: list[float], clock: Clock) -> float:
    """For one round of the statement, in a run from the start with a new `x` each step."""
    model = mujoco.MjModel.from_xml_string(scene.mjcf)
    data = mujoco.MjData(model)
    scene.network.reset()
    data.qvel = [part.speed for part in scene.network.state().parts.values()]
    names: dict[str, Any] = {"mujoco": mujoco, "model": model, "data": data, "values": values}
    names |= {"net": scene.network, "h": STEP}
    loop = timeit.Timer(f"for x in values: {statement}", timer=clock, globals=names)
    return loop.timeit(1) / STEP_COUNT


def _cells(scene: Scene, part: str, field: str, mean: float, options: Options) -> list[str]:
    swing = 1 + 0.15 * np.sin(3 * TIMES)
    runs = []
    for name, spelling in _SPELLINGS.items():
        # MuJoCo has no curve, so its motor gets about the torque that the throttle gives.
        gain = 240 if field == "throttle" and name.startswith("MuJoCo") else 1
        statement, values = spelling.format(part=part, field=field), gain * mean * swing
        runs.append(partial(_seconds, scene, statement, values.tolist(), options.clock))
    by_index, _, ours, _ = times = fastest(runs, options.repeats or 30)
    cells = [three_digits(seconds * 1e6) for seconds in times]
    return [scene.name, *cells, judged(ours / by_index, ".2f", most=1)]


def report(options: Options) -> None:
    scenes = {scene.name: scene for scene in (*car.scenes(), *gear_chain.scenes())}
    cases = {
        "car, turning": ("engine", "throttle", 0.85),
        "80 gears, turning": ("gear0", "torque", 240),
    }
    print_table(
        ["Scene", *(f"{name}, µs" for name in _SPELLINGS), "shaftnet over by index (≤ 1)"],
        (_cells(scenes[name], *cases[name], options) for name in cases if options.only in name),
    )
