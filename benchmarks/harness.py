"""Timing whole processes in turn, with their peak memory, and printing the comparison."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass

FIRTH = [sys.executable, "-m", "firth"]
# Some machines set these for old BLAS builds; they would slow the peers.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # resident, so pages of mapped files count too
    output: str


def run(command: Sequence[object], **environment: str) -> Timing:
    """Run a command to its end, or stop the benchmark with its error output."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, env=ENVIRONMENT | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{errors.read()[-2000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Timing(seconds, usage.ru_maxrss * unit / 1e6, output.read())


def run_python(program: str, *arguments: object, **environment: str) -> Timing:
    return run([sys.executable, "-c", program, *arguments], **environment)


def print_row(*cells: object) -> None:
    """A row of a Markdown table, printed at once since benchmarks run long."""
    shown = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))
