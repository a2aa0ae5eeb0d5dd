"""Setting up a run: its threads, seed, work folder and progress display."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from firth.corpus.workfiles import usable_work_folder
from firth.methods.base import Run
from firth.options import Options, option
from firth.training.progress import progress_display


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    threads: int | None = option(
        None, "Threads to use; the default is every usable core.", at_least=1, at_most=1024
    )
    seed: int = option(1, "The seed of all random choices.", at_least=0)


@contextmanager
def started_run(
    threads: int | None,
    seed: int,
    progress: bool | None,
    work_folder: str | os.PathLike[str] | None,
) -> Iterator[Run]:
    options = RunOptions(threads=threads, seed=seed)
    with ExitStack() as cleanup:
        yield Run(
            threads=options.threads or usable_cores(),
            seed=options.seed,
            work_folder=usable_work_folder(work_folder),
            progress=cleanup.enter_context(progress_display(progress)),
            cleanup=cleanup,
        )


def usable_cores() -> int:
    """The cores that this process may run on, less what its container's quota forbids."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    container = Path("/sys/fs/cgroup/cpu.max")
    quota, period = container.read_text().split() if container.exists() else ("max", "")
    return min(cores or 1, 1024 if quota == "max" else math.ceil(int(quota) / int(period)))
