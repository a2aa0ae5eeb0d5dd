import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli.flags import ReadingFlags, Sources, corpus_from_flags
from firth.cli.judging import Download, MaxRuns, Threads, plots_if_installed


def command(
    sources: Sources,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", help="The folder of results.")] = Path("thesis"),
    quick: Annotated[bool, Parameter(help="Take a tenth of the words and of the epochs.")] = False,
    threads: Threads = None,
    seed: Annotated[int, Parameter(help="The seed of every run.")] = 1,
    max_runs: MaxRuns = None,
    download: Download = True,
    reading: ReadingFlags = None,
) -> None:
    """Reproduce the tables and figures of Laasch's thesis. Run it again to resume."""
    from firth.experiments.thesis import TOKENIZER, reproduce_thesis

    result = reproduce_thesis(
        corpus_from_flags(sources, TOKENIZER, reading),
        output,
        quick=quick,
        threads=threads,
        seed=seed,
        max_runs=max_runs,
        download=download,
        progress=True,
    )
    print(result)
    if not result.runs_left and (plots := plots_if_installed()):
        for number, figure in plots.thesis_figures(result):
            plots.save(figure, output / f"figure-{number}.png", overwrite=True)
    print(f"The results are in {output}", file=sys.stderr)
