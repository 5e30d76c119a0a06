"""One declaration gives a file's checks, its letter case and its paths."""

import json
from pathlib import Path
from typing import Annotated, ClassVar

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._declaration.checker import check_table
from shaftnet.core._declaration.document import Key, ListOf, Nested, Table, normalised
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import ByName, Name, Number
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.load import load


class Cell(Element):
    noun: ClassVar[str] = "a cell"

    name: Annotated[str, Name("Its name")]
    initial_charge: Annotated[float, Number("Its charge", maximum=1)] = 1.0


LIMITS = Table("limits", {"maxPower": Key(Number("The most power"), required=True)})
PACK = Table(
    "pack",
    {
        "cells": Key(ListOf("Its cells", Cell)),
        "limits": Key(Nested("Its limits", LIMITS)),
        "gains": Key(ByName("Its gains", "{ p = 1 }", Number(""))),
    },
)


def test_keys_take_their_declared_case_and_users_names_keep_theirs():
    typed = {
        "CELLS": [{"Name": "A", "INITIALCHARGE": 0.5}],
        "Limits": {"maxpower": 3},
        "Gains": {"Kp": 2},
    }
    assert check_table(PACK, normalised(PACK, typed, Path())) == {
        "cells": [Cell(name="A", initial_charge=0.5)],
        "limits": {"maxPower": 3},
        "gains": {"Kp": 2},
    }


def test_every_problem_is_found_at_once():
    data = {
        "cels": [],
        "cells": [3, {"name": "a", "initialCharge": 2}],
        "limits": {},
        "gains": {"p": None, "i": None},
    }
    with pytest.raises(ModelError) as refusal:
        check_table(PACK, data)
    assert refusal.value.problems == (
        "cels = []: unknown key; did you mean `cells`?",
        "entry 1 of `cells` = 3: give a table of fields, such as `name`",
        "cell 'a': initialCharge = 2: give 1 or less",
        "limits: `maxPower` is missing; add it (the most power)",
        "gains: p = None: give a number",
        "gains: i = None: give a number",
    )


def test_a_path_loads_as_what_it_holds_and_finds_its_map_beside_it(tmp_path):
    (tmp_path / "map.csv").write_text("rpm,0,1\n0,0,10\n1000,0,20\n")
    network = {"Parts": [{"name": "engine", "Map": "map.csv"}]}
    (tmp_path / "a.json").write_text(json.dumps(network))
    (tmp_path / "b.json").write_text(json.dumps({"NETWORKS": [{"name": "n", **network}]}))
    assert isinstance(load(tmp_path / "a.json"), ShaftNetwork)
    assert isinstance(load(tmp_path / "b.json"), Scene)
    assert load(tmp_path / "c.FMU") == tmp_path / "c.FMU"
