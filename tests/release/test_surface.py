"""A program written against a release keeps working. Names may be added, and none may change."""

import pytest

from . import surface
from .pins import RELEASES, read_lines

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@each_release
def test_python_names_and_arguments_are_kept(release):
    now, breaks = surface.python_names(), []
    for name, arguments in read_lines(release / "python.txt").items():
        if name not in now or (arguments and not now[name]):
            breaks.append(f"{name}: gone")
        elif arguments:
            breaks += (f"{name}: {why}" for why in surface.broken_arguments(arguments, now[name]))
    assert breaks == []


@each_release
def test_commands_flags_and_choices_are_kept(release):
    now, breaks = surface.command_line(), []
    for name, was in read_lines(release / "command-line.txt").items():
        if name not in now:
            breaks.append(f"{name}: gone")
        elif now[name].startswith("needs"):
            breaks += (f"{name}: needs {new}" for new in {*now[name].split()} - {*was.split()})
        elif was.startswith(("flag", "default")) and now[name] != was:
            breaks.append(f"{name}: was {was}, is {now[name] or 'required'}")
    assert breaks == []


@pytest.mark.parametrize(
    ("new", "is_break"),
    [
        ("(a, b=1, *, c=2, **more)", False),
        ("(a=0, b=1, d=3, *, e=4, c=2, **more)", False),
        ("(a, b=1, c=2, **more)", False),
        ("(x, b=1, *, c=2, **more)", True),
        ("(a, d=3, b=1, *, c=2, **more)", True),
        ("(a, *, b=1, c=2, **more)", True),
        ("(a, /, b=1, *, c=2, **more)", True),
        ("(a, b=2, *, c=2, **more)", True),
        ("(a, b, *, c=2, **more)", True),
        ("(a, b=1, *, c=2, d, **more)", True),
        ("(a, b=1, *, c=2)", True),
    ],
)
def test_growth_is_told_from_a_break(new, is_break):
    assert any(surface.broken_arguments("(a, b=1, *, c=2, **more)", new)) == is_break
