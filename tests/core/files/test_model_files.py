import pytest

from shaftnet import ModelError, ShaftNetwork
from support.common import CAR

PARTS = [{"name": "a"}, {"name": "b"}]


def test_every_problem_is_listed_with_its_file_place_value_and_hint(tmp_path):
    path = tmp_path / "bad.toml"
    path.write_text("""
        maxStep = 0
        prts = 1
        parts = [
          { name = "engine", inertia = -0.2, curve = [[2000, 1], [1000, 2]] },
          { name = "engine", damping = nan },
          { name = "rear.left", torque = "40 kW" },
        ]
        links = [
          { name = "clutch", kind = "clutch", a = "engine", b = "engin", capacty = 450 },
          { name = "belt", kind = "gaer", a = "engine", b = "engine" },
        ]
    """)
    with pytest.raises(ModelError) as error:
        ShaftNetwork.load(path)
    assert isinstance(error.value, ValueError)
    problems = [problem.removeprefix(f"{path}: ") for problem in error.value.problems]
    assert len(str(error.value).split(f"{path}: ")) == len(problems) + 1
    expected = [
        "prts = 1: unknown key; did you mean `parts`?",
        "maxStep = 0: give more than 0",
        "part 'engine': inertia = -0.2: give 0 or more",
        "part 'engine': curve = [[2000, 1], [1000, 2]]: point 2 is at 1000 rpm",
        "part 'engine': damping = nan: give a finite number",
        "part 'rear.left': torque = '40 kW': `kW` does not convert to N.m",
        "part 'rear.left': name = 'rear.left': remove the dot",
        "link 'clutch': `capacity` is missing",
        "link 'clutch': capacty = 450: unknown field; did you mean `capacity`?",
        "link 'belt': kind = 'gaer': unknown kind; did you mean `gear`?",
        "name = 'engine': used 2 times",
        "link 'clutch': b = 'engin': no such part; did you mean `engine`?",
        "link 'belt': b = 'engine': `a` names the same part",
    ]
    assert [p[: len(start)] for p, start in zip(problems, expected, strict=True)] == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"parts": []}, "add at least one part"),
        ({"parts": {"a": {}}}, "give a list of tables"),
        ({"parts": [3]}, "entry 1 of `parts`"),
        ({"parts": [{"inertia": 1}]}, "`name` is missing"),
        ({"parts": [{"name": "a\tb"}]}, "control character"),
        ({"parts": [{"name": "a", "inertia": True}]}, "give a number"),
        ({"parts": [{"name": "a", "initialSpeed": 1, "initial_speed": 2}]}, "keep one"),
        ({"parts": PARTS, "links": [{"name": "l", "a": "a", "b": "b"}]}, "`kind` is missing"),
        ({"parts": PARTS, "links": [{"name": "l", "kind": "gear", "a": "a", "b": "b"}]}, "ratio"),
        ({"parts": PARTS, "method": "rk4"}, "use one of `tick`, `precise`"),
        ({"parts": PARTS, "format": 2}, "upgrade shaftnet"),
        ({"parts": PARTS, "fmu": {"inputs": ["a.trque"]}}, "did you mean `a.torque`"),
        ({"parts": PARTS, "fmu": {"input": []}}, "did you mean `inputs`"),
    ],
)
def test_bad_models_are_refused(keys, message):
    with pytest.raises(ModelError, match=message):
        ShaftNetwork(**keys)


@pytest.mark.parametrize(("count", "is_refused"), [(100, False), (101, True)])
def test_ratios_may_compound_to_1e100(count, is_refused):
    parts = [{"name": f"p{n}", "inertia": 1} for n in range(count + 1)]
    parts[0]["torque"] = 60
    links = [
        {"name": f"g{n}", "kind": "gear", "a": f"p{n}", "b": f"p{n + 1}", "ratio": 10}
        for n in range(count)
    ]
    if is_refused:
        with pytest.raises(ModelError, match="compound past 1e100"):
            ShaftNetwork(parts, links)
        return
    net = ShaftNetwork(parts, links)
    net.step(1 / 60)
    assert net.state().parts["p100"].speed == pytest.approx(0.99e-100, rel=1e-9, abs=0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    text = CAR.read_text("utf-8").replace("rearLeft", "rear Räder").replace("≈", "~")
    path = tmp_path / "mein Auto ä.TOML"
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert ShaftNetwork.load(path).parts[3].name == "rear Räder"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", b"parts = [", "not valid TOML"),
        ("a.json", b'{"parts": [}', "not valid JSON.*line 1"),
        ("a.json", b'{"parts": [{"name": "p", "inertia": 1, "inertia": 2}]}', "given twice in 'p'"),
        ("a.json", b"[]", "holds no table"),
        ("a.json", b"[" * 100_000, "nests too deeply"),
        ("a.toml", b"PK\3\4\0\0\0", "not a text file"),
        ("a.yaml", b"", r"\.toml or \.json"),
        ("missing.toml", None, "cannot be read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ModelError, match=message):
        ShaftNetwork.load(tmp_path / name)
