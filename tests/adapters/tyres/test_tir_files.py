"""The .tir reader takes files as people save them, and refuses the ambiguous."""

import pytest

from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core import ModelError
from support.adapters import SMALL_TIR

TEXT = SMALL_TIR.read_text()


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "tyre.tir"
        path.write_bytes(text.encode(encoding))
        return read_tir(path)

    return read


def edited(*changes):
    text = TEXT
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    return text


def test_values_are_read():
    fit = read_tir(SMALL_TIR)
    assert [fit[name] for name in ("FITTYP", "PHX1", "PKY1", "TYRESIDE")] == [61, 1e-3, -18, "LEFT"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_any_encoding_and_line_end(read, encoding, line_end):
    assert read(f"! 20 °C\n{TEXT}".replace("\n", line_end), encoding) == read_tir(SMALL_TIR)


@pytest.mark.parametrize(
    "change",
    [
        (TEXT, TEXT.lower()),
        (" = ", "\t=\t"),
        ("'", '"'),
        ("1.0e-3", "+.1D-002"),
        ("PKY1 = -18", "PKY1=−18. ! PKY1 = 3"),
        ("PCX1 = 1.6", "!PCX1 = 9\nPCX1 = 1.6\nPCX1 = 1.60\nQBZ1 = not read"),
        ("INFLPRES", "IP"),
        ("'meter'", "'Metres'"),
        ("[SHAPE]", "[INERTIA]\nMASS = 9\nLENGTH = 0.2\n[SHAPE]"),
    ],
    ids=range(9),
)
def test_spellings_that_mean_the_same(read, change):
    assert read(edited(change)) == read_tir(SMALL_TIR)


def test_units_are_converted(read):
    text = edited(
        ("'meter'", "'mm'"),
        ("'newton'", "'kN'"),
        ("RADIUS = 0.3", "RADIUS = 300"),
        ("LONGVL = 20", "LONGVL = 20000"),
        ("VXLOW = 1", "VXLOW = 1000"),
        ("FNOMIN = 4000", "FNOMIN = 4"),
        ("FZMAX = 10000", "FZMAX = 10"),
    )
    assert read(text) == pytest.approx(read_tir(SMALL_TIR))


def test_a_pac2002_file_needs_no_fit_type(read):
    assert read(edited(("FITTYP = 61", "PROPERTY_FILE_FORMAT = 'PAC2002'")))["FITTYP"] == 6


@pytest.mark.parametrize(
    ("old", "new", "hint"),
    [
        ("PDX2 = -0.1", "PDX2 = -0,1", "decimal point"),
        ("PDX2 = -0.1", "PDX2 = nan", "one number"),
        ("PDX2 = -0.1", "PDX2 = 1e999", "finite"),
        ("PDX2 = -0.1", "PDX2 -0.1", "NAME = value"),
        ("PDX2 = -0.1", "PDX 2 = -0.1", "NAME = value"),
        ("PDX2 = -0.1", "PDX1 = 1.2", "gives another value"),
        ("FNOMIN = 4000", "FNOMIN = 4 kN", "one number"),
        ("FNOMIN = 4000", "FNOMIN = -4000", "more than 0"),
        ("FZMAX = 10000", "FZMAX: 10000", "NAME = value"),
        ("FITTYP = 61", "FITTYP = 70", "unknown Magic Formula version"),
        ("LENGTH = 'meter'", "LENGTH = 'cubit'", "unknown unit"),
        ("ANGLE = 'radian'", "ANGLE = 'degree'", "in radians"),
        ("TYRESIDE = 'LEFT'", "TYRESIDE = 'LFT'", "did you mean `LEFT`"),
    ],
)
def test_the_ambiguous_is_refused_with_its_line(read, old, new, hint):
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(ModelError, match=rf"tyre\.tir: line {line}: .*{hint}"):
        read(edited((old, new)))


def test_a_file_cut_short_says_what_it_lacks(read):
    with pytest.raises(ModelError, match="lacks PCY1, PDY1, PKY1, PKY2"):
        read(TEXT[: TEXT.index("[LATERAL")])


@pytest.mark.parametrize("blank", ["", " ''", " $ unknown"])
def test_a_blank_optional_key_is_unstated(read, blank):
    assert "FZMAX" not in read(edited(("FZMAX = 10000", f"FZMAX ={blank}")))
    with pytest.raises(ModelError, match="lacks FNOMIN"):
        read(edited(("FNOMIN = 4000", f"FNOMIN ={blank}")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (edited(("FZMAX = 10000", "FZMAX = 1000")), "FZMAX = 1000 N is below"),
        (edited(("RADIUS = 0.3", "RADIUS = 300")), "comes to 300 m"),
        (edited(("RBY1", "!RBY1")), "combined slip lacks RBY1"),
        ("[SCALING_COEFFICIENTS]\n" + TEXT.partition("[ROLLING")[0], "may be cut short"),
    ],
    ids=range(4),
)
def test_contradictions_and_missing_sections_are_warned_of(read, text, message):
    with pytest.warns(RuntimeWarning, match=f"tyre.tir: .*{message}"):
        read(text)
