"""Which of the installed version's keys the releases' stored files leave unused."""

import json
import tomllib

from shaftnet.core._declaration.document import ByNameOf, Kinds, Nested
from shaftnet.core._model.keys import NETWORK
from shaftnet.fmus._scenes.keys import SCENE
from shaftnet.validation._harness.user_cases import CASES

from .pins import read_lines

FILES = {"network": NETWORK, "scene": SCENE, "cases": CASES}


def _declared(table, seen):
    """Tables share keys, as all joints do `active`. With its meaning, each counts once."""
    for each in table.tables.values() if isinstance(table, Kinds) else [table]:
        if each not in seen:
            seen.add(each)
            for name, key in each.keys.items():
                if key.listed and not key.internal:
                    yield (name, key.field.meaning), f"{each.name}.{name}"
                    if isinstance(key.field, Nested):
                        yield from _declared(key.field.table, seen)


def _used(table, entry):
    if isinstance(table, Kinds):
        choices = table.tables.values() if table.chosen_by else [table.choose(entry)]
        for each in filter(None, choices):
            yield from _used(each, entry)
        return
    for name in entry.keys() & table.keys.keys():
        field, value = table.keys[name].field, entry[name]
        yield name, field.meaning
        if isinstance(field, Nested):
            inner = [*value.values()] if isinstance(field, ByNameOf) else value
            for item in inner if isinstance(inner, list) else [inner]:
                yield from _used(field.table, item) if isinstance(item, dict) else ()


def unused_keys(releases):
    unused = {key: name for table in FILES.values() for key, name in _declared(table, set())}
    for release in releases:
        for name, kind in read_lines(release / "files.txt").items():
            text = (release / "files" / name).read_text("utf-8")
            for key in _used(
                FILES[kind], (json if name.endswith(".json") else tomllib).loads(text)
            ):
                unused.pop(key, None)
    return sorted(unused.values())
