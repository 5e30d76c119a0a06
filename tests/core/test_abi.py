"""Python's view of the C headers, against what the compiler makes of them."""

import ctypes
import re
from typing import get_args

import numpy as np
import pytest

from shaftnet import SimulationError
from shaftnet.core._base.variable import Role
from shaftnet.core._compiler.tables import lower
from shaftnet.core._native import abi
from shaftnet.core._native.build import PLATFORMS, compile_c
from shaftnet.core._network import model_of
from shaftnet.core._runtime.kernel import Kernel
from shaftnet.fmus._builder import c_tables
from shaftnet.fmus._builder.native import SHELL_FOLDER
from support.fmus import car

STRUCTS = {name: abi.dtype(name) for name in abi.MEMBERS} | {"sn_variable": c_tables._VARIABLE}
CONSTANTS = {
    **abi.CONSTANTS,
    **abi.MACROS,
    **{f"SN_{role.upper()}": number for number, role in enumerate(get_args(Role))},
    **{f"SN_{name.upper()}": number for number, name in enumerate(c_tables._TYPES)},
    "SN_NAMES_PER_GROUP": c_tables._NAMES_PER_GROUP,
}


def zeros(dtype):
    if not dtype.names:
        return "0"
    return "{" + ", ".join(zeros(dtype[name]) for name in dtype.names) + "}"


def check(folder, structs, constants, platform="linux64"):
    """Has the compiler assert every value, size and offset."""
    claims = [f"{name} == {value!r}" for name, value in constants.items()]
    for name, dtype in structs.items():
        claims.append(f"sizeof({name}) == {dtype.itemsize}")
        for member, (kind, offset) in dtype.fields.items():
            value = f"(({name} *)0)->{member}"
            claims.append(f"offsetof({name}, {member}) == {offset}")
            claims.append(f"sizeof {value} == {kind.itemsize}")
            claims.append(f"_Generic({value}, double: 1, default: 0) == {int(kind.kind == 'f')}")
    lines = [f'_Static_assert({claim}, "");' for claim in claims]
    # A missed member that hides in padding moves nothing, but it lacks an initialiser here.
    lines += [f"{name} all_of_{name} = {zeros(dtype)};" for name, dtype in structs.items()]
    (folder / "claims.c").write_text(
        "\n".join(['#include "interface.h"', '#include "kernel.h"', *lines])
    )
    flags = ("-ffreestanding", "-Werror=missing-field-initializers", "-c", "claims.c")
    compile_c([f"-I{abi.SOURCE_FOLDER}", f"-I{SHELL_FOLDER}", *flags], PLATFORMS[platform], folder)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_structs_and_constants_are_as_the_compiler_has_them(tmp_path, platform):
    check(tmp_path, STRUCTS, CONSTANTS, platform)


def test_a_missed_member_or_a_wrong_constant_is_seen(tmp_path):
    without_kind = np.dtype([("time", float), ("torque", float), ("row", np.int32)], align=True)
    assert without_kind.itemsize == ctypes.sizeof(abi.TYPES["sn_event"])
    with pytest.raises(SimulationError, match=r"(?s)SN_OK == 1.*missing field 'kind'"):
        check(tmp_path, {"sn_event": without_kind}, {"SN_OK": 1})


@pytest.mark.parametrize("member", ["double a, b", "double pair[2]", "unsigned int count"])
def test_a_member_that_python_cannot_read_is_refused(member):
    with pytest.raises(SyntaxError, match=re.escape(member)):
        abi._declared([member])


def test_every_function_of_the_kernel_has_a_signature():
    sources = "".join(path.read_text() for path in abi.SOURCE_FOLDER.glob("*.c"))
    assert set(abi.signatures()) == set(re.findall(r"(?m)^SN_API .*?(\w+)\(", sources))


def test_the_sections_cover_the_state_and_the_requests_come_last():
    kernel = Kernel(lower(model_of(car())))
    sections = kernel.sections()
    assert sum(section.nbytes for section in sections.values()) == len(kernel.save())
    sections["requests"][3] = 12.5
    assert kernel.requested(3) == 12.5
