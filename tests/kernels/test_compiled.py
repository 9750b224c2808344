"""The cache of compiled code."""

import os
import shutil
import sys

import pytest
from helpers import ROOT, shell, write

pytestmark = pytest.mark.slow
KERNEL = """
from emotk.constant import GAIN
from emotk.kernels.compiled import kernel

@kernel
def amplified(x):
    return GAIN * x
"""


@pytest.fixture
def run(emotk):
    """Prints a kernel's result, and how many times its code came from the cache."""
    shutil.copytree(ROOT / "emotk", "emotk", ignore=shutil.ignore_patterns("__pycache__"))
    write("emotk/constant.py", "GAIN = 2")
    write("emotk/gain.py", KERNEL)
    code = "from emotk.gain import amplified as f; print(f(1), len(f.stats.cache_hits))"
    return lambda env="": (
        shell(f"env -u NUMBA_CACHE_DIR {env} '{sys.executable}' -B -c '{code}'").stdout
    )


def test_a_constant_of_another_module_is_never_stale(run):
    assert run() == "2 0\n"
    write("emotk/constant.py", "GAIN = 30")
    assert [run(), run()] == ["30 0\n", "30 1\n"]


def test_an_install_and_home_that_cannot_be_written_compile_once(run):
    # Files stand where the folders would be made, which stops root too.
    write("emotk/__pycache__", "")
    write("home", "")
    env = f"HOME={os.getcwd()}/home XDG_CACHE_HOME={os.getcwd()}/home TMPDIR={os.getcwd()}"  # noqa: PTH109
    assert [run(env), run(env)] == ["2 0\n", "2 1\n"]
