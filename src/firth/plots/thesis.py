"""The figures of the thesis' chapter 6, drawn from a reproduction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from firth.evaluation import Score
from firth.evaluation.diagnostics import Frequency, MixPoint
from firth.experiments import Reproduction
from firth.experiments import thesis_facts as facts
from firth.experiments.thesis_tables import Runs, score_of
from firth.plots.charts import AXIS_NAMES, category_bars, frequency_plot, mix_curves
from firth.plots.figures import finish, legend, new_figure
from firth.plots.maps import analogy_arrows, word_map
from firth.vectors import Vectors

_NUMBERS = {"nce": ("6.1", "6.3"), "nes": ("6.4", "6.5"), "glove": ("6.6", "6.7")}


def thesis_figures(reproduction: Reproduction) -> Iterator[tuple[str, Figure]]:
    """Each figure that the finished runs allow, after its number in the thesis."""
    runs = {key: run for key, run in reproduction.runs.items() if not run["diverged"]}
    for model, (options, mixes) in _NUMBERS.items():
        if run := runs.get(("small", model)):
            yield options, _against_the_thesis(runs, model)
            yield mixes, mix_curves([MixPoint(**point) for point in run["inspection"]["mixes"]])
    if ("small", "nce") in runs:
        yield "6.2", _by_order(runs)
    large = {m: run for m in ("nce", "glove") if (run := runs.get(("large", m)))}
    if not large:
        return
    large = {facts.MODELS[model]: run for model, run in large.items()}
    for number, name in (("6.8", "bats"), ("6.9", "simlex")):
        if name not in reproduction.missing:
            yield number, category_bars({m: _score(score_of(r, name)) for m, r in large.items()})
    points = {m: Frequency(**run["inspection"]["frequency"]) for m, run in large.items()}
    yield "6.10", frequency_plot(points)
    if drawn := runs.get(("large", "nce"), {}).get("vectors"):
        yield from _maps(Vectors(list(drawn), np.array(list(drawn.values()))))


def _score(saved: dict[str, Any]) -> Score:
    categories = {name: _score(part) for name, part in saved["categories"].items()}
    return replace(Score(**saved), categories=categories)


def _against_the_thesis(runs: Runs, model: str) -> Figure:
    swept = facts.SWEPT[model]
    figure, panels = new_figure(2, len(swept), (3.0, 2.7), sharey="row")
    for row, score in enumerate(("similarity", "relation")):
        for panel, option in zip(panels[row * len(swept) :], swept, strict=False):
            found = [runs.get(("small", model, option, value)) for value in facts.VARIED[option]]
            lines = panel.plot(
                np.array([run and run["cosine"][score] for run in found], float), ".-"
            )
            lines += panel.plot([pair[row] for pair in swept[option]], ".:", color="0.4")
            panel.set_xticks(range(len(found)), [f"{value:g}" for value in facts.VARIED[option]])
            panel.set_xlabel(option)
        panels[row * len(swept)].set_ylabel(AXIS_NAMES[score])
    legend(panels[0], lines, ["firth", "thesis"])
    figure.suptitle(facts.MODELS[model])
    return finish(figure)


def _by_order(runs: Runs) -> Figure:
    measures = {"cosine": "all terms", "second-order": "second order", "first-order": "first order"}
    windows, names = facts.VARIED["window"], ["simlex", "wordsim"]
    found = [runs.get(("small", "nce", "window", window)) for window in windows]
    figure, panels = new_figure(1, len(measures), (3.4, 3.3), sharey=True)
    for panel, (measure, title) in zip(panels, measures.items(), strict=True):
        values = [[score_of(run, name, measure).get("value") for name in names] for run in found]
        lines = panel.plot(np.array(values, float), ".-")
        panel.set_xticks(range(len(windows)), [f"{window:g}" for window in windows])
        panel.set(title=title, xlabel="window")
    panels[0].set_ylabel("Spearman")
    legend(panels[0], lines, names)
    return finish(figure)


def _maps(vectors: Vectors) -> Iterator[tuple[str, Figure]]:
    for number, groups in facts.MAPS.items():
        known = {name: [w for w in words if w in vectors] for name, words in groups.items()}
        if sum(map(len, known.values())) >= 3:
            yield number, word_map(vectors, known)
    for number, relations in facts.ARROWS.items():
        whole = {
            name: [pair for pair in pairs if all(word in vectors for word in pair)]
            for name, pairs in relations.items()
        }
        if sum(map(len, whole.values())) >= 2:
            yield number, analogy_arrows(vectors, whole)
