"""The report: one HTML file that needs no network."""

import base64
import html
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import firth
from firth.errors import FirthError
from firth.evaluation import Comparison, Evaluation, compare, evaluate, inspect
from firth.evaluation.catalog import SetsLike, gather_sets, missing_note, named_sets
from firth.evaluation.results import Table
from firth.evaluation.scoring import by_name, require_vectors
from firth.options import Options, option
from firth.outfile import check_new_file, new_file
from firth.plots import charts
from firth.plots.figures import printable, rendered
from firth.plots.maps import project
from firth.vectors import Vectors, matrices
from firth.vectors.search import nearest

_ASSETS = Path(__file__).parent
_NEIGHBORS = 10


@dataclass(frozen=True, kw_only=True)
class MapOptions(Options):
    map_words: int = option(1500, "The commonest words to draw.", at_least=3, at_most=20_000)
    search_words: int = option(
        20_000, "The commonest words that can be searched for.", at_least=1, at_most=500_000
    )


def report(
    models: Vectors | Mapping[str, Vectors] | Iterable[Vectors],
    path: str | os.PathLike[str],
    sets: SetsLike = None,
    *,
    map_words: int = MapOptions.map_words,
    search_words: int = MapOptions.search_words,
    overwrite: bool = False,
    download: bool = True,
    **protocol: Any,
) -> None:
    """Write the scores, the diagnostics and a searchable map of one model or several.

    `sets` and `protocol` are as in `evaluate`.
    """
    from plotly.offline import get_plotlyjs

    check_new_file(path, overwrite=overwrite)
    options = MapOptions(map_words=map_words, search_words=search_words)
    named = {name: require_vectors(m, "a report") for name, m in by_name(models).items()}
    if not named:
        raise FirthError("a report needs at least one model")
    data, missing = gather_sets(sets, download=download)
    first, *others = named.values()
    scores = compare(named, data, **protocol) if others else evaluate(first, data, **protocol)
    maps = [_map(name, vectors, options) for name, vectors in named.items()]
    page = Template((_ASSETS / "page.html").read_text("utf-8")).substitute(
        title=_escaped(", ".join(named)),
        version=firth.__version__,
        models=_table(_described(named)),
        scores="".join(_scores(scores, missing)),
        diagnostics="".join(
            part for name, v in named.items() for part in _diagnostics(name, v, data, protocol)
        ),
        credits=_escaped(_credits([one.name for one in data]), longest=10_000),
        # With no "<" in it, no word can end the script element or open a comment.
        maps=json.dumps(maps, separators=(",", ":")).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
        script=(_ASSETS / "page.js").read_text("utf-8"),
    )
    with new_file(path, overwrite=overwrite) as file:
        file.write(page.encode())


def _described(named: dict[str, Vectors]) -> Table:
    rows: list[list[object]] = []
    for name, vectors in named.items():
        options = vectors.info.get("options", {})
        shown = ("window", "epochs", "objective", "min_count", "mix")
        settings = ", ".join(f"{key} {options[key]}" for key in shown if options.get(key))
        method = vectors.info.get("method", "")
        rows.append([name, method, f"{len(vectors):,}", f"{vectors.dim:,}", settings])
    return ["model", "method", "words", "dimensions", "settings"], rows


def _scores(result: Evaluation | Comparison, missing: list[str]) -> Iterator[str]:
    yield _table(result.table())
    yield from map(_note, result.notes() + [missing_note(missing)] * bool(missing))
    named = result.common if isinstance(result, Comparison) else {"": result}
    for at, score in enumerate(next(iter(named.values())).scores):
        is_drawn = score.covered and 1 < len(score.categories) <= charts.MAX_CATEGORIES
        if is_drawn and score.measure != "relation":
            bars = charts.category_bars({name: one.scores[at] for name, one in named.items()})
            yield _picture(bars, f"{score.set} by category")


def _diagnostics(name: str, vectors: Vectors, sets: Any, protocol: dict[str, Any]) -> Iterator[str]:
    found = inspect(vectors, sets, **protocol)
    yield f"<h3>{_escaped(name)}</h3>{_table(found.table())}"
    yield from map(_note, found.notes)
    if vectors.info.get("loss"):
        yield _picture(charts.loss_curves(vectors), "Loss by epoch")
    if found.frequency:
        yield _picture(charts.frequency_plot(found.frequency), "Frequency of neighbours")
    if found.mixes:
        yield _picture(charts.mix_curves(found.mixes), "Scores over the mix")


def _map(name: str, vectors: Vectors, options: MapOptions) -> dict[str, Any]:
    """The first words' places, and the neighbours of more words among the whole vocabulary."""
    drawn = min(options.map_words, len(vectors))
    searched = min(max(options.search_words, drawn), len(vectors))
    points = project(vectors, vectors.words[:drawn], "tsne", 1)
    rows = np.arange(searched)
    queries = matrices.unit(vectors.take(rows))
    hits = nearest(vectors, queries, min(_NEIGHBORS, len(vectors) - 1), exclude=rows[:, None])
    listed = np.union1d(rows, hits.rows)
    # t-SNE has no place for a further word, so it is shown at the closest word that has one.
    undrawn = matrices.unit(vectors.take(listed[drawn:]))
    closest = nearest(vectors, undrawn, 1, candidates=drawn).rows[:, 0]
    return {
        "name": printable(name, 200),
        "words": [printable(vectors.words[row], 200) for row in listed],
        "points": points.round(2).tolist(),
        "closest": closest.tolist(),
        "neighbors": listed.searchsorted(hits.rows).tolist(),
        "percent": (100 * hits.scores).round().astype(int).tolist(),
    }


def _credits(names: list[str]) -> str:
    used = [named_sets()[name] for name in names if name in named_sets()]
    return " ".join(f"{entry.title}: {entry.authors}." for entry in used)


def _escaped(text: object, longest: int = 400) -> str:
    return html.escape(printable(text, longest))


def _note(text: str) -> str:
    return f'<p class="note">{_escaped(text)}</p>'


def _table(table: Table) -> str:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return f'<td class="number">{value:.1f}</td>'
        return f"<td>{_escaped(value)}</td>"

    header, rows = table
    numeric = [any(isinstance(row[at], float) for row in rows) for at in range(len(header))]
    head = "".join(
        f'<th class="{"number" * right}">{_escaped(name)}</th>'
        for name, right in zip(header, numeric, strict=True)
    )
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f'<div class="table"><table><tr>{head}</tr>{body}</table></div>'


def _picture(figure: Figure, description: str) -> str:
    source = base64.b64encode(rendered(figure, "png")).decode()
    width = round(figure.get_figwidth() * 76)
    return (
        f'<img alt="{_escaped(description)}" width="{width}" src="data:image/png;base64,{source}">'
    )
