"""Both engines for bodies, and the rest of the C that Python loads, under the sanitizers."""

import json
import os
import sys
from pathlib import Path

import pytest

from support.fmus import HERE, missing, run, tool

# Between them they have every kind of body, joint, actuator and event.
SEEDS = (3, 6, 14, 18, 28, 31, 32, 35, 36, 45, 52, 54, 57, 63, 68)
# Fresh memory reads as NaN, so that a use of it shows. Python itself frees little at its exit.
OPTIONS = "detect_leaks=0:malloc_context_size=0:malloc_fill_byte=255:max_malloc_fill_size=65536"


@pytest.mark.slow
def test_random_mechanisms_are_clean_and_repeat_from_a_saved_state(tmp_path):
    # The sanitizer must be loaded first, and finds C++'s `throw` only if that is loaded with it.
    names = ("libasan.so", "libstdc++.so")
    runtimes = [run(tool("cc"), f"-print-file-name={name}").strip() for name in names]
    if not all(Path(runtime).is_absolute() for runtime in runtimes):
        missing("a `cc` with the address and undefined-behaviour sanitizers")
    settings = {"LD_PRELOAD": " ".join(runtimes), "ASAN_OPTIONS": OPTIONS, "PYTHONMALLOC": "malloc"}
    command = (sys.executable, "-m", "support.sanitized_runs", tmp_path, *map(str, SEEDS))
    reached = json.loads(run(*command, cwd=HERE.parent, env=os.environ | settings))
    assert {"finished", "failed", "break", "latch", "engage", "disengage", "stroke"} <= set(reached)
