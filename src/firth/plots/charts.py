"""Bars and curves, drawn from results."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from firth.errors import FirthError
from firth.evaluation import Score
from firth.evaluation.diagnostics import Frequency, MixPoint
from firth.evaluation.scoring import by_name
from firth.plots.figures import finish, legend, logarithmic, new_figure, printable
from firth.vectors import Vectors

if TYPE_CHECKING:
    from firth.corpus.growth import Growth
    from firth.experiments import Sweep

MAX_CATEGORIES = 200
AXIS_NAMES = {
    "similarity": "similarity (Spearman)",
    "analogy": "analogy accuracy",
    "relation": "relation cosine",
    "spearman": "Spearman",
}


def category_bars(scores: Score | Mapping[str, Score]) -> Figure:
    """A set's score in each of its categories, for one model or several by name."""
    named: dict[str, Score] = by_name(scores)
    first = next(iter(named.values()))
    if not 0 < len(first.categories) <= MAX_CATEGORIES:
        raise FirthError(
            f"{first.set} has {len(first.categories):,} categories; "
            f"bars need a set with 1 to {MAX_CATEGORIES}, such as google"
        )
    places, height = np.arange(len(first.categories)), 0.8 / len(named)
    figure, (panel,) = new_figure(size=(7.5, 1.4 + len(places) * (0.12 + 0.09 * len(named))))
    bars = [
        panel.barh(
            places + (at - (len(named) - 1) / 2) * height,
            np.array([score.categories[name].value for name in first.categories], float),
            height,
        )
        for at, score in enumerate(named.values())
    ]
    least = [
        min(score.categories[n].coverage for score in named.values()) for n in first.categories
    ]
    labels = [
        f"{printable(n, 40)}  ({c:.0f}%)" for n, c in zip(first.categories, least, strict=True)
    ]
    panel.set_yticks(places, labels, fontsize=9)
    panel.set(ylim=(len(places) - 0.4, -0.6), ylabel="category (coverage)")
    panel.set_xlabel(f"{printable(first.set)}: {AXIS_NAMES.get(first.measure, first.measure)}")
    panel.grid(axis="x", color="0.9")
    legend(panel, bars, list(named), loc="lower left", bbox_to_anchor=(0, 1))
    return finish(figure)


def loss_curves(models: Vectors | Mapping[str, Vectors]) -> Figure:
    """The mean loss of each epoch."""
    named, lines = by_name(models), []
    figure, (panel,) = new_figure()
    for name, model in named.items():
        if not (loss := model.info.get("loss")):
            raise FirthError(f"{name} records no loss; only models that firth trains in epochs do")
        lines += panel.plot(range(1, len(loss) + 1), np.array(loss, float), marker=".")
    panel.set(xlabel="epoch", ylabel="mean loss")
    panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(panel, lines, list(named))
    return finish(figure)


def mix_curves(points: Sequence[MixPoint] | None) -> Figure:
    """Scores from context vectors alone to word vectors alone; takes `Inspection.mixes`."""
    if not points:
        raise FirthError("a mix curve needs a model with both word and context vectors")
    mix, similarity, *relations = np.array([list(vars(p).values()) for p in points], float).T
    figure, (left, right) = new_figure(1, 2, (4.4, 3.5))
    left.plot(mix, similarity, marker=".")
    lines = [right.plot(mix, y, s, c="C3")[0] for y, s in zip(relations, (".-", ".:"), strict=True)]
    for panel, name in ((left, "similarity"), (right, "relation")):
        panel.set(xlabel="mix (0: context vectors, 1: word vectors)", ylabel=AXIS_NAMES[name])
    legend(right, lines, ["normalised", "not normalised"])
    return finish(figure)


def frequency_plot(frequencies: Frequency | Mapping[str, Frequency]) -> Figure:
    """Words' frequencies against their neighbours'; takes `Inspection.frequency`."""
    named: dict[str, Frequency] = by_name(frequencies)
    if None in named.values():
        raise FirthError("the frequency plot needs a model of 20 words or more")
    figure, panels = new_figure(1, len(named), (5.2, 3.8))
    for panel, (name, data) in zip(panels, named.items(), strict=True):
        panel.scatter(data.of_word, data.of_neighbors, s=6, alpha=0.5, linewidths=0)
        logarithmic(panel)
        panel.set_xlabel(f"{data.unit} of a word")
        panel.set_ylabel(f"mean {data.unit} of its {data.neighbors:,} neighbours")
        panel.set_title(printable(name, 40) if len(named) > 1 else "")
    return finish(figure)


def growth_plot(growth: "Growth") -> Figure:
    """The vocabulary and the non-zero pairs as the corpus grows, with their fitted exponents."""
    figure, panels = new_figure(1, 3, (4.4, 3.6))
    per_word = np.divide(growth.pairs, growth.vocabulary)
    curves = {
        f"vocabulary (exponent {growth.vocabulary_exponent:.2f})": growth.vocabulary,
        f"non-zero pairs (exponent {growth.pairs_exponent:.2f})": growth.pairs,
        "pairs for each word of the vocabulary": per_word.tolist(),
    }
    for panel, (title, values) in zip(panels, curves.items(), strict=True):
        panel.plot(growth.tokens, values, marker=".")
        logarithmic(panel)
        panel.tick_params("x", labelrotation=30)
        panel.set(title=title, xlabel="words read")
    return finish(figure)


def sweep_curves(sweep: "Sweep") -> Figure:
    """Each score against each varied option. A dot is a run, and the line joins their means."""
    if not sweep.headline:
        raise FirthError(
            "no run of this sweep has finished with scores, so there is nothing to draw"
        )
    options = sweep.varied or ["seed"]
    figure, panels = new_figure(len(sweep.headline), len(options), (3.8, 2.8), sharey="row")
    for at, panel in enumerate(panels):
        score, option = sweep.headline[at // len(options)], options[at % len(options)]
        groups: dict[Any, list[Any]] = {}
        for run in sweep.runs:
            if option == "seed" or option in run["varies"]:
                value = run["values"].get(option, run["seed"])
                groups.setdefault(value, []).append(run.get("scores", {}).get(score))
        is_numeric = all(isinstance(value, int | float) for value in groups)
        values, means = sorted(groups) if is_numeric else list(groups), []
        for place, value in enumerate(values):
            scores = [one for one in groups[value] if one is not None]
            panel.plot([place] * len(scores), scores, ".", color="C0", alpha=0.5)
            means.append(np.mean(scores) if scores else np.nan)
        panel.plot(means, "-" if is_numeric else "_", color="C0", markersize=18)
        labels = [printable(value, 20) for value in values]
        panel.set_xticks(range(len(values)), labels, rotation=45 * (len("  ".join(labels)) > 32))
        panel.set(xlabel=option, xlim=(-0.4, max(len(values), 1) - 0.6))
        if at % len(options) == 0:
            panel.set_ylabel(printable(AXIS_NAMES.get(score, score), 32))
    return finish(figure)
