"""What the scene tests share."""

import textwrap
import tomllib

from support.common import EXAMPLES

WHEELS = ("fl", "fr", "rl", "rr")
FLYWHEEL = [{"name": "wheel", "inertia": 1}]

BLOCKS = """
class Clock(Block):
    now = Output("The time", "s")
    steps = Output("How many steps it has taken")

    def step(self, step):
        self.now, self.steps = self.time + step, self.steps + 1


class Echo(Block):
    heard = Input("Anything")
    said = Output("The same")

    def step(self, step):
        self.said = self.heard


class Fuse(Block):
    blows_at = Parameter("When it fails", "s")
    quietly = Parameter("Whether it gives NaN and raises nothing", default=False)
    level = Output("1 while it holds", start=1)
    blown = Output("Never true", start=False)

    def step(self, step):
        if self.time >= self.blows_at:
            self.level = float("nan") if self.quietly else 1 / 0
"""


def write_block(path, source):
    header = "from shaftnet.adapters import Block, DataFile, Input, Output, Parameter\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + textwrap.dedent(source), "utf-8")
    return path


def block(folder, name, class_name, **parameters):
    file = write_block(folder / "blocks.py", BLOCKS)
    return {"name": name, "python": f"{file}:{class_name}", "parameters": parameters}


def wires(*pairs):
    return [{"from": source, "to": target} for source, target in pairs]


def example(name):
    return tomllib.loads((EXAMPLES / f"{name}.toml").read_text("utf-8"))


def vehicle(body, prefix="", **fields):
    """The rear-drive example's body and wheels under other names, with no drag."""
    car = example("rear-drive")
    wheels = [w | {"name": prefix + w["name"], "body": body} for w in car["wheels"]]
    return car["bodies"][0] | {"name": body, "drag": 0} | fields, wheels


def free_rolling_tyres():
    return [example("rear-drive")["tyres"][0] | {"rollingResistance": 0}]
