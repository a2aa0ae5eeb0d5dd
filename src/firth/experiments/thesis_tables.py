"""The thesis' tables in Markdown, each of its figures beside ours."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from firth.evaluation.catalog import missing_note
from firth.experiments import thesis_facts as facts
from firth.experiments.journal import Record

Runs = dict[tuple[Any, ...], Record]

DEFAULT_OF = {"nce": "default skipgram", "glove": "default glove"}
_SIDE_BY_SIDE = ["thesis", "its settings", "defaults"]
_DIAGNOSTIC_NAMES = {
    "word_with_mean": "cosine of word vectors with their mean",
    "context_with_mean": "cosine of context vectors with that mean",
    "word_with_own_context": "cosine of a word's two vectors",
    "like_roles": "BATS: Spearman of relation cosine with a.c + b.d",
    "unlike_roles": "BATS: Spearman of relation cosine with a.d + b.c",
}


def tables(runs: Runs, words: dict[str, int], left: int, missing: list[str], quick: bool) -> str:
    parts = [
        f"The small corpus has {words['small']:,} words and the large one {words['large']:,}; "
        "the thesis has one and ten million. A dash marks a figure that was not measured."
    ]
    parts += ["Quick mode: these figures only show that everything runs."] * quick
    parts += [f"{left} runs are still to be made."] * bool(left)
    parts += [f"Means leave out sets that are {missing_note(missing)}."] * bool(missing)
    return "\n\n".join([*parts, *_tables(runs)])


def score_of(record: Record | None, name: str, similarity: str = "cosine") -> Record:
    """A set's similarity score or relation cosine, or nothing."""
    scores = (record or {}).get(similarity, {}).get("scores", [])
    return next((s for s in scores if s["set"] == name and s["measure"] != "accuracy"), {})


def _tables(runs: Runs) -> Iterator[str]:
    yield _table(
        "6.2: items covered by the small corpus",
        ["set", "thesis", "ours", "of"],
        (
            [name, f"{theirs:,}", *(_shown(score.get(key), ",") for key in ("covered", "total"))]
            for name, theirs in facts.COVERED.items()
            for score in [score_of(runs.get(("small", "nce")), name)]
        ),
    )
    for number, (model, swept) in enumerate(facts.SWEPT.items(), 3):
        yield _table(
            f"6.{number}: {facts.MODELS[model]}, similarity / relation cosine",
            ["option", "value", "thesis", "its settings"],
            (
                [
                    option,
                    f"{value:g}",
                    _pair(theirs),
                    _means(runs.get(("small", model, option, value))),
                ]
                for option, results in swept.items()
                for value, theirs in zip(facts.VARIED[option], results, strict=True)
            ),
        )
    sizes = [(key, facts.BY_SIZE[key], _both(runs, *key)) for key in facts.BY_SIZE]
    yield _table(
        "6.6: corpus size, similarity / relation cosine",
        ["model", "corpus", *_SIDE_BY_SIDE],
        (
            [_short(m), size, _pair(theirs[:2]), *map(_means, ours)]
            for (size, m), theirs, ours in sizes
        ),
    )
    yield _table(
        "6.7: similarity by cosine / by Euclidean distance",
        ["model", "corpus", *_SIDE_BY_SIDE],
        (
            [_short(model), size, _pair(theirs[::2]), *map(_cosine_and_euclidean, ours)]
            for (size, model), theirs, ours in sizes
        ),
    )
    yield _table(
        "6.8: geometry on the large corpus",
        ["model", "diagnostic", *_SIDE_BY_SIDE],
        (
            [_short(model), title, f"{facts.DIAGNOSTICS[name][model]:.2f}"]
            + [
                _shown(_diagnostics(record).get(name), ".2f")
                for record in _both(runs, "large", model)
            ]
            for model in DEFAULT_OF
            for name, title in _DIAGNOSTIC_NAMES.items()
        ),
    )
    for title, kind, reported in (
        ("6.9: nearest neighbours, skip-gram on the large corpus", "neighbors", facts.NEIGHBORS),
        ("6.10: answers to a : b = c : ?", "analogies", facts.ANALOGIES),
    ):
        found = [record.get(kind, {}) for record in _both(runs, "large", "nce")]
        yield _table(
            title,
            ["query", *_SIDE_BY_SIDE],
            (
                [query, theirs, *(", ".join(map(_literal, f.get(query, []))) or "-" for f in found)]
                for query, theirs in reported.items()
            ),
        )


def _both(runs: Runs, size: str, model: str) -> list[Record]:
    return [runs.get((size, name), {}) for name in (model, DEFAULT_OF[model])]


def _short(model: str) -> str:
    return facts.MODELS[model].split()[0]


def _means(record: Record | None) -> str:
    if record and record["diverged"]:
        return "diverged"
    means = (record or {}).get("cosine", {})
    return _pair([means.get("similarity"), means.get("relation")])


def _cosine_and_euclidean(record: Record) -> str:
    return _pair([record.get(name, {}).get("similarity") for name in ("cosine", "euclidean")])


def _diagnostics(record: Record) -> Record:
    inspection = record.get("inspection", {})
    bats = [link for link in inspection.get("analogy_links", []) if link["set"] == "bats"]
    return (inspection.get("geometry") or {}) | (bats[0] if bats else {})


def _pair(values: Sequence[float | None]) -> str:
    return " / ".join(_shown(value, ".1f") for value in values)


def _shown(value: float | None, layout: str) -> str:
    return "-" if value is None else format(value, layout)


def _literal(word: object) -> str:
    """A word of the corpus must not become markup."""
    return "".join(f"\\{c}" if c in r"\`*_[]<>|&$~" else c for c in str(word) if c.isprintable())


def _table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = (f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
    return f"### Table {title}\n\n" + "\n".join(lines)
