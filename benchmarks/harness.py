"""Timing whole processes in turn, with their peak memory, and printing the comparison."""

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

FIRTH = [sys.executable, "-m", "firth"]
# Some machines set these for old BLAS builds; they would slow the peers.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}

# A process inherits the peak memory of its parent, so a small one starts the command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float  # resident, so pages of mapped files count too
    output: str


def run(command: Sequence[object], **environment: str) -> Timing:
    """Run a command to its end, or stop the benchmark with its error output."""
    launcher = [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True, env=ENVIRONMENT | environment)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, peak = map(float, done.stderr.split()[-2:])
    return Timing(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout)


def run_python(program: str, *arguments: object, **environment: str) -> Timing:
    return run([sys.executable, "-c", program, *arguments], **environment)


def print_row(*cells: object) -> None:
    """A row of a Markdown table, printed at once since benchmarks run long."""
    shown = (f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))
