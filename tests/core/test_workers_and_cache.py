"""What a killed process or a damaged cache leaves behind does no harm."""

import signal
import subprocess
import sys

import pytest

from shaftnet.core._native import build

PARENT = """
import time
from shaftnet.core._base.workers import WorkerPool
with WorkerPool(1) as pool:
    pool.submit(lambda: print("working", flush=True) or time.sleep(60)).result()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_workers_end_with_their_parent(name):
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"working\n"
        parent.send_signal(getattr(signal, name))
        # The pipe closes only when every process that inherited it has ended.
        assert parent.communicate(timeout=20)[0] == b""


@pytest.mark.parametrize("damage", [b"", b"whole", b"whole libr\0ry"])
def test_a_damaged_file_in_the_cache_is_built_again(monkeypatch, tmp_path, damage):
    monkeypatch.setattr(build, "cache_folder", lambda: tmp_path)
    builds = []

    def cached():
        def make(folder):
            builds.append((folder / "a.so").write_bytes(b"whole library"))

        return build.built_once("a.so", build.host_platform(), [], make)

    cached().write_bytes(damage)
    assert cached().read_bytes() == cached().read_bytes() == b"whole library"
    assert len(builds) == 2
