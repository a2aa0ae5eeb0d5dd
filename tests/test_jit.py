"""The cache of machine code, and the code for processors other than this one."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import firth

PROGRAM = """
import logging, numpy
from firth.kernels.huffman import huffman_paths
logging.basicConfig(level=logging.INFO)
print(huffman_paths(numpy.array([5, 2, 1]))[0])
"""


def compiles(folder, **environment):
    environment = os.environ | {"PYTHONPATH": str(folder), "NUMBA_CACHE_DIR": ""} | environment
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "[0 1 3 5]\n"
    return "Compiling kernels" in done.stderr


@pytest.fixture
def copy(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(firth.__file__).parent, tmp_path / "firth", ignore=ignored)


def test_kernels_compile_once_and_again_when_an_import_changes(copy):
    assert [compiles(copy.parent), compiles(copy.parent)] == [True, False]
    with (copy / "kernels" / "jit.py").open("a") as file:
        file.write("# edited\n")
    assert compiles(copy.parent)


@pytest.mark.skipif(sys.platform != "linux", reason="blocks the cache folders of Linux")
def test_kernels_run_where_no_cache_can_be_written(copy):
    blocked = copy / "kernels" / "__pycache__"
    blocked.touch()
    compiles(copy.parent, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert not list(copy.parent.rglob("*.nbi"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs a processor with AVX2")
def test_the_eight_lane_step_follows_the_formulas():
    from firth.kernels.simd import LANES

    if LANES == 8:
        pytest.skip("the other tests already run with eight lanes")
    avx2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2"}
    tests = Path(__file__).parent / "predictive" / "test_step.py"
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", tests]
    done = subprocess.run(command, env=os.environ | avx2, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
