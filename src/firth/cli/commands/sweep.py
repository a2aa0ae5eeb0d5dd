import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli.judging import Download, MaxRuns, Threads, plots_if_installed
from firth.cli.output import JsonFlag, print_json


def command(
    plan: Annotated[Path, Parameter(name="FILE", help="The sweep's TOML file.")],
    /,
    *,
    output: Annotated[
        Path | None, Parameter(alias="-o", help="The folder of results; by default FILE-results.")
    ] = None,
    threads: Threads = None,
    max_runs: MaxRuns = None,
    download: Download = True,
    json: JsonFlag = False,
) -> None:
    """Train and score over a grid of options, or one at a time. Run it again to resume."""
    from firth.experiments import sweep

    output = output or plan.parent / f"{plan.stem}-results"
    result = sweep(
        plan, output, threads=threads, max_runs=max_runs, download=download, progress=True
    )
    if json:
        print_json(asdict(result))
    else:
        print(result)
    if result.headline and (plots := plots_if_installed()):
        plots.save(plots.sweep_curves(result), output / "results.png", overwrite=True)
    print(f"The results are in {output}", file=sys.stderr)
