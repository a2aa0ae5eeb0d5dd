"""Figures and the HTML report. Each figure is a `matplotlib.figure.Figure`."""

from importlib.util import find_spec

from firth.errors import FirthError

if not all(map(find_spec, ("matplotlib", "plotly", "sklearn"))):
    raise FirthError("plots need matplotlib, Plotly and scikit-learn; pip install 'firth[plot]'")

from firth.plots.charts import (
    category_bars,
    frequency_plot,
    growth_plot,
    loss_curves,
    mix_curves,
    sweep_curves,
)
from firth.plots.figures import save
from firth.plots.maps import analogy_arrows, word_map
from firth.plots.page import report
from firth.plots.thesis import thesis_figures
from firth.plots.uses import word_uses

__all__ = [
    "analogy_arrows",
    "category_bars",
    "frequency_plot",
    "growth_plot",
    "loss_curves",
    "mix_curves",
    "report",
    "save",
    "sweep_curves",
    "thesis_figures",
    "word_map",
    "word_uses",
]
