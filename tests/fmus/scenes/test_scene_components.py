"""Users' own blocks, and other people's FMUs."""

import shutil
import zipfile

import fmpy
import pytest
from fmpy.fmi2 import FMU2Slave
from fmpy.validation import validate_fmu
from pythonfmu import FmuBuilder

from shaftnet import ShaftNetwork
from shaftnet.fmus import FmuError, Scene, export_fmu, export_ssp, simulate_fmu
from support.common import EXAMPLES, last, problems
from support.scenes import FLYWHEEL, block, wires, write_block

READER = """
class Reader(Block):
    table = DataFile("A number")
    gains = Parameter("Factors", default=[1])
    top_gain = Parameter("One more factor", default=1)
    total = Output("The sum so far")

    def start(self):
        self.history = []

    def step(self, step):
        self.history.append(float(self.table.read_text()) * self.gains[-1] * self.top_gain)
        self.total = sum(self.history) + {offset}
"""

COUNTER = """
from pythonfmu import Fmi2Causality, Fmi2Slave, Fmi2Variability, Integer

class Counter(Fmi2Slave):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.count, self.stride = 0, 1
        for name, causality in (("count", Fmi2Causality.output), ("stride", Fmi2Causality.input)):
            self.register_variable(
                Integer(name, causality=causality, variability=Fmi2Variability.discrete)
            )

    def do_step(self, time, step):
        self.count += self.stride
        return self.count < 100
"""


def reader(folder, name, number, offset=0, **parameters):
    file = write_block(folder / name / "block.py", READER.format(offset=offset))
    (folder / name / "table.txt").write_text(str(number))
    parameters["table"] = folder / name / "table.txt"
    return {"name": name, "python": f"{file}:Reader", "parameters": parameters}


def test_blocks_carry_their_files_and_are_not_confused_by_equal_names(tmp_path):
    first = reader(tmp_path / "source", "first", 2, gains=[0, 3], topGain=5)
    second = reader(tmp_path / "source", "second", 7, offset=0.5)
    scene = Scene(components=[first, second])
    shutil.rmtree(tmp_path / "source")
    result = scene.simulate(2, 1)
    assert (last(result, "first.total"), last(result, "second.total")) == (60, 14.5)


def test_a_blocks_fmu_is_valid_and_rolls_back_all_its_state(tmp_path):
    archive = export_ssp(Scene(components=[reader(tmp_path, "reader", 2)]), tmp_path / "a.ssp")
    with zipfile.ZipFile(archive) as files:
        path = files.extract("resources/1_reader.fmu", tmp_path)
    assert validate_fmu(path) == []
    assert last(simulate_fmu(path, 2, 1, parameters={"topGain": 10}), "total") == 40

    description = fmpy.read_model_description(path)
    [total] = [v.valueReference for v in description.modelVariables if v.name == "total"]
    fmu = FMU2Slave(
        guid=description.guid,
        modelIdentifier="reader",
        unzipDirectory=fmpy.extract(path, tmp_path / "unpacked"),
    )
    fmu.instantiate()
    fmu.setupExperiment()
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    fmu.doStep(0, 1)
    saved = fmu.getFMUstate()
    fmu.doStep(1, 1)
    fmu.setFMUstate(saved)
    fmu.doStep(1, 1)
    assert fmu.getReal([total]) == [4]
    fmu.freeInstance()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("class Mine(Block): pass", "Mine has no `step`"),
        ("class Mien(Block): pass", "did you mean `Mien`?"),
        ("import its_neighbour", "mine.py, line 2: ModuleNotFoundError"),
        ("def (", "SyntaxError"),
        ("class Mine(Block):\n time = Input('t')\n def step(s, h): pass", "the name is taken"),
        ("class Mine(Block):\n k = Parameter('A gain')\n def step(s, h): pass", "'k' is missing"),
    ],
)
def test_a_faulty_block_is_refused_when_the_scene_loads(tmp_path, source, message):
    file = write_block(tmp_path / "mine.py", source)
    [found] = problems(components=[{"name": "mine", "python": f"{file}:Mine"}])
    assert found.startswith("component 'mine': ")
    assert message in found


@pytest.mark.parametrize(
    ("statement", "message"),
    [("self.throtle = 1", "did you mean `throttle`"), ("return 1", "returned a value")],
)
def test_a_step_that_misses_its_output_fails(tmp_path, statement, message):
    file = tmp_path / "mine.py"
    file.write_text(
        "from shaftnet.adapters import Block, Output\n"
        "class Mine(Block):\n"
        "    throttle = Output('Throttle')\n"
        f"    def step(self, step): {statement}\n"
    )
    with pytest.raises(FmuError, match=message):
        Scene(components=[{"name": "mine", "python": f"{file}:Mine"}]).simulate(1)


def test_a_blocks_parameters_are_checked(tmp_path):
    assert problems(components=[reader(tmp_path, "r", 1, topGian=1, gains=2, topGain="high")]) == (
        "component 'r': parameter 'topGian': no such variable; did you mean `topGain`?",
        "component 'r': gains = 2: give a list",
        "component 'r': topGain = 'high': this is not a number followed by a unit, and no names "
        "are read here; give a pure number or a percentage",
    )


def test_the_driver_reads_either_header_and_refuses_a_bad_cycle(tmp_path):
    cycle = tmp_path / "cycle.csv"
    parameters = {"cycle": cycle, "ratios": [1]}
    driver = {"name": "d", "python": f"{EXAMPLES / 'driver.py'}:Driver", "parameters": parameters}
    cycle.write_text("cycSecs,cycMps,cycGrade\n0,0,0\n4,2,0\n", "utf-8-sig")
    assert last(Scene(components=[driver]).simulate(1), "d.target") == pytest.approx(0.5)
    cycle.write_text("time,mph\n0,0\n")
    assert "its headings are 'time', 'mph'" in problems(components=[driver])[0]


def test_an_outside_fmu_takes_parameters_and_connections(tmp_path):
    network = ShaftNetwork(FLYWHEEL, fmu={"inputs": ["wheel.torque"]})
    path = export_fmu(network, tmp_path / "plant.fmu", platforms=["host"])
    plant = {"name": "plant", "fmu": path, "parameters": {"wheel": {"inertia": 4}}}
    scene = Scene(
        components=[block(tmp_path, "echo", "Echo", heard=2), plant],
        connections=wires(("echo.said", "plant.wheel.torque")),
    )
    assert last(scene.simulate(3), "plant.parts.wheel.speed") == pytest.approx(2 / 4 * 3)
    [found] = problems(components=[plant | {"parameters": {"wheel.inertia": -1}}])
    assert found == "component 'plant': wheel.inertia = -1: give 0 or more"


def rewritten(path, target, old, new):
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            data = source.read(name)
            copy.writestr(name, data.replace(old, new) if name.endswith(".xml") else data)
    return target


def test_units_match_by_definition_and_fixed_steps_are_respected(tmp_path):
    path = export_fmu(ShaftNetwork(FLYWHEEL), tmp_path / "plant.fmu", platforms=["host"])
    spelled = {"name": "p", "fmu": rewritten(path, tmp_path / "a.fmu", b'"N.m"', b'"Nm"')}
    same = wires(("p.parts.wheel.torque", "wheel.torque"))
    scene = Scene(parts=FLYWHEEL, components=[spelled], connections=same)
    assert last(scene.simulate(1, inputs={"p.wheel.torque": 3}), "parts.wheel.speed") == (
        pytest.approx(3)
    )
    driven = [{"name": "wheel", "drivenSpeed": 0}]
    scaled = wires(("p.parts.wheel.rpm", "wheel.drivenSpeed"))
    scene = Scene(parts=driven, components=[spelled], connections=scaled)
    result = scene.simulate(1, inputs={"p.wheel.torque": 3})
    assert last(result, "parts.wheel.speed") == pytest.approx(last(result, "p.parts.wheel.speed"))

    fixed = rewritten(path, tmp_path / "b.fmu", b'StepSize="true"', b'StepSize="false"')
    with pytest.warns(RuntimeWarning, match="takes steps of one length only"):
        result = simulate_fmu(fixed, 1, 0.3)
    assert result["time"].values == pytest.approx([0, 0.3, 0.6, 0.9, 1.2])


def test_an_fmu_from_another_tool_passes_integers_and_may_end_the_run(tmp_path):
    (tmp_path / "outside_counter.py").write_text(COUNTER)
    path = FmuBuilder.build_FMU(tmp_path / "outside_counter.py", tmp_path)
    counter = {"name": "counter", "fmu": path, "parameters": {"stride": 30}}
    result = Scene(components=[counter]).simulate(10, 1)
    assert result.attrs["ended"] == "counter ended the run at t = 3 s"
    assert result["counter.count"].values.tolist() == [0, 30, 60, 90]
    assert "whole number" in problems(components=[counter | {"parameters": {"stride": 0.5}}])[0]
