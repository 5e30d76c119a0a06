"""Lets expressions and a chart drive some fields of a random network."""

import math
import re
from types import SimpleNamespace

import numpy as np
from laws import EXACT, ROUNDING
from random_assemblies import named
from random_networks import Layer, decades, signed

# Each reads `x`, a variable of the network or the time. Python gives their expected values.
PURE = (
    "sin(20 * x) * cos(time)",
    "tanh(x) if x > u else abs(tan(clamp(x, -1, 1)))",
    "exp(-abs(x)) + log(1 + x ** 2) / 10",
    "min(sqrt(abs(x)), 1) * (sign(x) > 0 or not u)",
    "max(atan2(x, 1), u) + floor(x) % 2 / 4",
    "shape(x)",
    "0.2 + 0.7 * charts.mode.high",
)
WITH_STATE = (
    *("integral(x, 0, 1)", "lag(x, 0.02)", "rate(x, 10, 30)", "derivative(x)", "previous(x)"),
    *("delay(x, 0.04 * u)", "hysteresis(x, -u, u)", "10 * held(x > 0)", "noise(7)"),
    "pid(u - x, 0.5, 5, 0.001, 0, 1)",
)
SHAPE = {"x": [-10, 0, 1, 100], "values": [0.9, 0, 0.5, 1]}
FUNCTIONS = vars(math) | {
    "clamp": np.clip,
    "sign": np.sign,
    "shape": lambda x: np.interp(x, SHAPE["x"], SHAPE["values"]),
}
DRIVEN = (
    *("torque", "force", "brake", "friction", "damping", "throttle"),
    *("engage", "capacity", "preload", "stiffness", "demand", "amplitude"),
)
# A balance of means over several ticks holds only while these stay as they are.
DRIVEN_EACH_STEP = ("inertia", "mass", "ratio")
LEAST = 1e-3


class Controls(Layer):
    """A driven field is a signal: a parameter, times a shape that lies between LEAST and 1."""

    def __init__(self, rng, model):
        self.period = rng.choice([None, None, None, decades(rng, -3, -1)])
        self.has_one_tick = not self.period
        keys = DRIVEN if self.period else DRIVEN + DRIVEN_EACH_STEP
        lists = ("parts", "links", "motors", "engines", "excitations")
        elements = [each for name in lists for each in model.get(name, ())]
        fields = [(each, key) for each in elements for key in keys if each.get(key)]
        fields = [
            (each, key) for each, key in fields if (each.get("kind"), key) != ("mesh", "ratio")
        ]
        self.driven, self.shapes, signals, self.inputs = {}, {}, {}, {"u": rng.random()}
        self.scales = {}
        for n, (element, key) in enumerate(rng.sample(fields, min(len(fields), rng.randint(1, 4)))):
            self.driven[f"s{n}"], self.scales[f"k{n}"] = (element, key), element[key]
            shape = rng.choice(PURE + WITH_STATE)
            source, variable = self.a_variable(rng, model)
            self.shapes[f"s{n}"] = shape, variable
            signals[f"x{n}"] = source
            shape = re.sub(r"\bx\b", f"x{n}", shape)
            signals[f"s{n}"] = f"k{n} * clamp({shape}, {LEAST}, 1)"
        self.watched, self.level = rng.choice(model["parts"])["name"], signed(rng, -2, 1)
        transitions = [
            {"from": "low", "to": "high", "when": f"{named('parts', self.watched)}.speed > level"},
            {"from": "high", "to": "low", "when": "charts.mode.time > 0.0405"},
        ]
        model |= {
            "parameters": self.scales | {"level": self.level},
            "inputs": dict(self.inputs),
            "signals": signals,
            "tables": {"shape": SHAPE},
            "charts": [{"name": "mode", "states": ["low", "high"], "transitions": transitions}],
            **({"period": self.period} if self.period else {}),
        }

    @staticmethod
    def a_variable(rng, model):
        """Its text, and how to read it from a state. An acceleration is read as a mean."""
        part, link = (rng.choice(model[group])["name"] for group in ("parts", "links"))
        options = [
            (f"{named('parts', part)}.speed", lambda state: state.parts[part].speed),
            (f"{named('links', link)}.loss", lambda state: state.links[link].loss),
            ("time", lambda state: state.time),
            (f"{named('parts', part)}.acceleration", None),
        ]
        return rng.choice(options)

    def authored(self, element):
        return {key: signal for signal, (each, key) in self.driven.items() if each is element}

    def changes(self, rng):
        return [("inputs", self.inputs, "u", rng.random())]

    def redirect(self, name, key, value):
        for signal, (element, driven) in self.driven.items():
            if (element["name"], driven) == (name, key):
                scale = signal.replace("s", "k")
                self.scales[scale] = value or self.scales[scale]
                return "parameters", scale, self.scales[scale]
        return name, key, value

    def follow(self, state):
        for signal, (element, key) in self.driven.items():
            element[key] = state.signals[signal]

    def check(self, tick, before, after):
        was, now = before.charts["mode"], after.charts["mode"]
        if not was.state:
            assert now.state == (before.parts[self.watched].speed > self.level), "chart"
        elif abs(was.time - 0.0405) > 1.01 * tick.step:
            assert now.state == (was.time < 0.0405), "chart"
        names = FUNCTIONS | self.inputs | {"time": before.time}
        names["charts"] = SimpleNamespace(mode=SimpleNamespace(high=now.state))
        for signal, (shape, read) in self.shapes.items():
            x = after.signals[signal.replace("s", "x")]
            if shape in PURE:
                expected = np.clip(eval(shape, names | {"x": x}), LEAST, 1)
                actual = after.signals[signal] / self.scales[signal.replace("s", "k")]
                assert abs(actual - expected) <= EXACT, f"{signal}: {actual} is not {shape} of {x}"
            if read:
                assert math.isclose(x, read(before), rel_tol=ROUNDING), f"{signal}: reads {x}"
