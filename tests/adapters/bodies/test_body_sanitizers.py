"""Both engines for bodies, under the address and undefined-behaviour sanitizers."""

import json
import os
import sys
from pathlib import Path

import mujoco
import pytest

from shaftnet.adapters._bodies.linkage import BODIES
from shaftnet.adapters._bodies.mujoco.engine import ENGINE
from support.fmus import HERE, SANITIZE, missing, run, tool

SEEDS = (1, 4, 15, 23, 24, 33, 36)
# Fresh memory reads as NaN, so that a use of it shows. Python itself frees little at its exit.
OPTIONS = "detect_leaks=0:malloc_context_size=0:malloc_fill_byte=255:max_malloc_fill_size=65536"


@pytest.mark.slow
def test_random_mechanisms_are_clean_and_repeat_from_a_saved_state(tmp_path):
    # The sanitizer must be loaded first, and finds C++'s `throw` only if that is loaded with it.
    names = ("libasan.so", "libstdc++.so")
    runtimes = [run(tool("cc"), f"-print-file-name={name}").strip() for name in names]
    if not all(Path(runtime).is_absolute() for runtime in runtimes):
        missing("a `cc` with the address and undefined-behaviour sanitizers")
    folders = {Path(mujoco.__file__).parent / "include", *(each.parent for each in ENGINE.sources)}
    flags = ("-std=c99", "-g1", "-shared", "-fPIC", "-DSN_KIND=", "-DSN_FOR_PYTHON", *SANITIZE)
    for name, source in (("engine", HERE / "c/guarded_stack.c"), ("bodies", BODIES.source)):
        run(tool("cc"), *flags, *(f"-I{f}" for f in folders), source, "-o", tmp_path / f"{name}.so")
    settings = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": OPTIONS, "PYTHONMALLOC": "malloc"}
    command = (sys.executable, "-m", "support.random_bodies", tmp_path, *map(str, SEEDS))
    reached = json.loads(run(*command, cwd=HERE.parent, env=os.environ | settings))
    assert {"finished", "failed", "break", "latch", "engage", "disengage", "stroke"} <= set(reached)
