"""Training and scoring over a range of options."""

import csv
import io
import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import groupby, product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from firth.columns import format_table
from firth.errors import FirthError, file_errors
from firth.evaluation import evaluate
from firth.evaluation.catalog import gather_sets, missing_note
from firth.experiments.journal import (
    Journal,
    Record,
    claim_folder,
    counting_key,
    write_json,
    write_text,
)
from firth.experiments.plans import read_plan
from firth.training.run import RunOptions
from firth.vectors import Vectors

_MEANS = ("similarity", "analogy", "relation")


@dataclass(frozen=True, repr=False)
class Sweep:
    """`runs` has a record of each finished run: its `values`, `seed`, `scores`, `coverage`..."""

    varied: list[str]
    runs: list[Record]
    planned: int
    missing: list[str]

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Sweep":
        path = Path(folder) / "results.json"
        with file_errors("read", path):
            try:
                return cls(**json.loads(path.read_bytes()))
            except (ValueError, TypeError) as error:
                raise FirthError(f"{path} is not a sweep's table; run the sweep again") from error

    @property
    def headline(self) -> list[str]:
        """The names of the mean scores, and of the probes' scores."""
        return next((run["headline"] for run in self.runs if not run["diverged"]), [])

    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each run, as in results.csv."""
        return [
            run["values"]
            | {name: run.get(name) for name in ("seed", "diverged", "seconds", "vocabulary")}
            | run.get("scores", {})
            | {f"{name} coverage": value for name, value in run.get("coverage", {}).items()}
            for run in self.runs
        ]

    def __repr__(self) -> str:
        rows = []
        for values, group in groupby(self.runs, lambda run: run["values"]):
            runs = list(group)
            scored = [run for run in runs if not run["diverged"]]
            cells = [_spread([run["scores"][name] for run in scored]) for name in self.headline]
            coverage = _spread([min(run["coverage"].values()) for run in scored])
            seeds = f"{len(scored)}" + f", {len(runs) - len(scored)} diverged" * (scored != runs)
            rows.append([*map(str, values.values()), seeds, *cells, coverage])
        lines = [format_table([*self.varied, "seeds", *self.headline, "least coverage %"], rows)]
        if len(self.runs) < self.planned:
            lines.append(f"{len(self.runs)} of {self.planned} runs are done; run again for more")
        return "\n".join(lines + [missing_note(self.missing)] * bool(self.missing))


def sweep(
    plan: str | os.PathLike[str] | Mapping[str, Any],
    output: str | os.PathLike[str],
    *,
    threads: int | None = None,
    max_runs: int | None = None,
    download: bool = True,
    progress: bool = False,
) -> Sweep:
    """Run a TOML file's sweep, or that of a dictionary with the same keys, into a folder.

    Runs that the folder already holds are not made again. `max_runs` stops after that many more.
    """
    todo, threads = read_plan(plan), RunOptions(threads=threads).threads
    sets, missing = gather_sets(todo.sets, download=download)
    folder = claim_folder(output, "sweep")
    protocol = asdict(replace(todo.protocol, resamples=0))
    journal = Journal(folder, [sets, protocol], threads, max_runs, progress)

    def measure(vectors: Vectors) -> Record:
        result = evaluate(vectors, sets, **protocol)
        each = {f"{score.set} {score.measure}": score for score in result.scores}
        means = {n: getattr(result, n) for n in _MEANS if math.isfinite(getattr(result, n))}
        probes = [name for name, score in each.items() if score.task not in _MEANS]
        return {
            "headline": [*means, *probes] or list(each),
            "scores": {n: getattr(result, n) for n in _MEANS}
            | {n: s.value for n, s in each.items()},
            "coverage": {name: score.coverage for name, score in each.items()},
        }

    planned = list(product(todo.settings, todo.seeds))

    def encoding(at: int) -> tuple[int, int]:
        return planned[at][0].method.min_count, planned[at][0].method.max_vocab or 0

    # Runs that share a vocabulary or counts come together, so that only one of each is held.
    order = sorted(
        range(len(planned)),
        key=lambda at: (encoding(at), counting_key(planned[at][0].method, planned[at][1])),
    )
    done: dict[int, Record] = {}
    for (min_count, max_vocab), group in groupby(enumerate(order, 1), lambda x: encoding(x[1])):
        corpus = todo.corpus.encode(
            min_count=min_count,
            max_vocab=max_vocab or None,
            memory=min(setting.method.memory for setting in todo.settings),
            work_folder=folder,
        )
        for number, at in group:
            setting, seed = planned[at]
            described = ", ".join(f"{k}={v}" for k, v in (setting.values | {"seed": seed}).items())
            title = f"Run {number} of {len(planned)}: {described}"
            if record := journal.record(title, corpus, setting.method, seed, measure):
                # A default that follows the corpus has its value only once the run is made.
                values = {k: record["options"].get(k, v) for k, v in setting.values.items()}
                done[at] = {"values": values, "varies": setting.varies, **record}
    result = Sweep(todo.varied, [done[at] for at in sorted(done)], len(planned), missing)
    write_json(folder / "results.json", asdict(result))
    write_text(folder / "results.csv", _csv(result.rows()))
    return result


def _spread(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    if len(known) < 2:
        return f"{known[0]:.1f}" if known else "-"
    return f"{fmean(known):.1f} ± {stdev(known):.1f}"


def _csv(rows: list[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(name for row in rows for name in row))
    text = io.StringIO()
    writer = csv.writer(text)
    # A set is named after its file, and a spreadsheet must not take that for a formula.
    writer.writerow("'" * name.startswith(tuple("=+-@\t\r")) + name for name in names)
    writer.writerows([row.get(name) for name in names] for row in rows)
    return text.getvalue()
