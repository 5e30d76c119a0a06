"""A model's variables as the commands need them, and the `--set` option."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic.alias_generators import to_snake

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import Variable, suggest_settable
from shaftnet.core._elements.settings import choice_named
from shaftnet.core._model.plain_numbers import plain_number_warning, plain_number_warnings
from shaftnet.core._network import model_of, settable_fields, tables_of
from shaftnet.core._runtime.variables import output_bindings
from shaftnet.fmus import Scene
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.fmus._scenes.load import load
from shaftnet.fmus._scenes.scene import recorded_outputs, settable_variables

from .terminal import parse_number, warn


def outputs_of(model: ShaftNetwork | Scene | Path) -> dict[str, Variable]:
    if isinstance(model, Path):
        return read_fmu(model).outputs
    if isinstance(model, Scene):
        return recorded_outputs(model, "*")
    return {b.variable.name: b.variable for b in output_bindings(tables_of(model))}


def units_of(path: Path) -> dict[str, str]:
    """Of all the variables of a network, a scene or an FMU."""
    if isinstance(model := load(path), Path):
        variables = read_fmu(path).variables
    else:
        settable = settable_variables(model) if isinstance(model, Scene) else settable_fields(model)
        variables = outputs_of(model) | settable
    return {name: variable.unit or "" for name, variable in variables.items()}


def parse_settings(settings: list[str], settable: Mapping[str, Variable]) -> dict[str, float]:
    values: dict[str, float] = {}
    problems = []
    for setting in settings:
        name, equals, text = (piece.strip() for piece in setting.rpartition("="))
        if not equals:
            problems.append(
                f"--set {short_repr(setting)}: give NAME=VALUE, as in engine.throttle=1"
            )
        elif name in values:
            problems.append(f"--set {name}: is given twice; keep one")
        elif name not in settable:
            problems.append(f"--set {name}: no such field; {suggest_settable(name, settable)}")
        elif (choice := choice_named(name)) and (name == settable[name].field or text.isalpha()):
            try:
                word = choice.check(int(text) if text.isdecimal() else text)
                values[name] = choice.options.index(word)
            except ValueError as hint:
                problems.append(f"--set {name} = {short_repr(text)}: {hint}")
        else:
            values[name] = parse_number(f"--set {name}", text, settable[name].unit)
    if problems:
        raise ModelError(*problems)
    return values


def set_in_file(scene: Scene, settings: list[str]) -> tuple[Scene, list[str]]:
    """The scene with those settings that change a number of its file, and the other settings."""
    from shaftnet.studies._runners.fmu_and_scene import SceneRunner

    runner, numbers = SceneRunner(scene), {}
    in_file: list[str] = []
    others: list[str] = []
    for setting in settings:
        name = setting.rpartition("=")[0].strip()
        with contextlib.suppress(ModelError):
            if runner.is_fixed_in_file(field := runner.field(name)):
                numbers[name] = field
        (in_file if name in numbers else others).append(setting)
    return runner.with_file_values(parse_settings(in_file, numbers)) if in_file else scene, others


def warn_of_plain_numbers(network: ShaftNetwork, assignments: Iterable[str]) -> None:
    """Doubts the first value of each NAME=VALUES as it would be doubted in the network's file."""
    model = model_of(network)
    sources = {each.name: each for each in (*model.batteries, *model.motors, *model.engines)}
    for assignment in assignments:
        name, _, values = assignment.rpartition("=")
        owner, _, field = name.strip().rpartition(".")
        # A value with a unit is no float.
        with contextlib.suppress(KeyError, ValueError):
            first = float(re.split("[,:]", values)[0])
            if owner.endswith("parameters"):
                changed = model.overlaid({owner: {field: first}})
                doubts = {*plain_number_warnings(changed)} - {*plain_number_warnings(model)}
            else:
                doubts = set(plain_number_warning(sources[owner], to_snake(field), first))
            for warning in sorted(doubts):
                warn(warning)
