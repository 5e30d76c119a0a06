"""Every public name, member and argument is described, and the API page shows it."""

import dataclasses
import inspect
import re

import pydantic
import pytest
from release import surface

import shaftnet
from support.manual import ROOT

# The first release let these out on its elements. They are kept, but no user needs them.
PLUMBING = {
    *("alarms", "constants", "dofs_acted_on", "elsewhere", "is_source", "label", "limits", "noun"),
    *("speed_ratios", "travelling_ends", "unit_swaps"),
}


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("shaftnet")


def methods_of(cls):
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        if not name.startswith("_") and inspect.isroutine(function) and is_ours(function):
            yield name, getattr(cls, name)


def public_things():
    """Each once, so an inherited method is not checked again for every subclass."""
    found = {}
    for path, thing in surface.public_things().items():
        found[thing] = pytest.param(thing, id=path)
        for method, member in methods_of(thing) if inspect.isclass(thing) else ():
            case = pytest.param(member, id=f"{path}.{method}")
            found.setdefault(getattr(member, "__func__", member), case)
    return list(found.values())


def arguments_of(thing):
    if not callable(thing) or thing in map(surface.public_things().get, surface.HANDED_OUT):
        return []
    if inspect.isclass(thing):
        if issubclass(thing, pydantic.BaseModel):
            return list(thing.model_fields)
        if not is_ours(thing.__init__) and not is_ours(thing.__new__):
            return list(getattr(thing, "_fields", ()))
    names = inspect.signature(thing).parameters
    return [name for name in names if name not in ("self", "cls") and not name.startswith("_")]


def docstring_of(thing):
    if not inspect.isclass(thing):
        return inspect.getdoc(thing) or ""
    own = thing.__doc__ or ""
    # A dataclass or named tuple with no docstring gets its signature as one.
    if own.startswith(thing.__name__ + "("):
        return ""
    has_own_init = is_ours(thing.__init__) and not dataclasses.is_dataclass(thing)
    return own + "\n" + (thing.__init__.__doc__ or "") * has_own_init


@pytest.mark.parametrize("thing", public_things())
def test_a_docstring_names_every_argument(thing):
    text = docstring_of(thing).strip()
    assert text, "it has no docstring"
    # As an entry of `Args:` or `Attributes:`, or in backticks within a sentence.
    named = {*re.findall(r"^\s+\**(\w+)(?: \(.*?\))?:", text, re.M), *re.findall(r"`(\w+)`", text)}
    assert [name for name in arguments_of(thing) if name not in named] == []


def test_the_api_page_shows_every_member_of_every_class():
    """An inherited member may be shown with any class that has it from the same base."""
    page = (ROOT / "docs/reference/python.md").read_text("utf-8")
    listed = dict(re.findall(r"::: shaftnet\.(\S+)\n +options:\n +members: \[(.*)\]", page))
    members, shown = set(), set()
    for path, cls in surface.public_things().items():
        if inspect.isclass(cls) and path not in surface.OPAQUE:
            methods = dict(methods_of(cls))
            entries = listed.get(path.removeprefix("core."), "").split(", ")
            described = re.findall(r"(?m)^\s+(\w+):|`(?:self\.)?(\w+)[` ]", docstring_of(cls))
            for name in set(surface.members(cls)) - PLUMBING:
                bases = (b for b in reversed(cls.__mro__) if name in surface.members(b))
                members.add(member := f"{next(bases).__qualname__}.{name}")
                if name in entries or (name not in methods and name in map("".join, described)):
                    shown.add(member)
    assert sorted(members - shown) == []


def test_declared_fields_are_listed_with_their_units_and_defaults():
    lines = [line.strip() for line in shaftnet.Clutch.__doc__.splitlines()]
    assert "capacity: Most torque passed when fully engaged (N.m). Required." in lines
    assert "ambient: Temperature that it cools to (K). Default: `293.15`." in lines
    assert "heat_capacity: Gives it a temperature: heat per degree (J/K). Optional." in lines
    assert "Attributes:\n    x: Distance along the road (m)." in shaftnet.BodyState.__doc__
