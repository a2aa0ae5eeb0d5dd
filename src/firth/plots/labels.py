"""Labels beside points, none of which covers another."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from firth.errors import FirthError
from firth.plots.figures import finish, glyph_warnings_off, printable

_POINTS_IN_INCH = 72
_MARGIN = 1.5  # around a label, in points
_DOT = 3.5
_GAPS = np.concatenate([[_DOT], np.arange(8, 400, 4)])
_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 225, 315, *np.arange(22.5, 360, 45)])


def label_points(
    figure: Figure,
    panel: Axes,
    points: NDArray[np.float64],
    words: list[object],
    colors: list[str],
    arrows: NDArray[np.float64] | None = None,
) -> None:
    """Put each label in the nearest free place, with a line to its point if that is far.

    `arrows` has the two ends of each line to stay clear of. This fixes the layout; call it last.
    """
    labels = [
        panel.annotate(
            printable(word, 30),
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            color=color,
            fontsize=9,
            in_layout=False,
        )
        for word, point, color in zip(words, points, colors, strict=True)
    ]
    finish(figure)
    scale = _POINTS_IN_INCH / figure.dpi
    with glyph_warnings_off():
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        halves = np.array([label.get_window_extent().size for label in labels]) * scale / 2
    anchors, frame = panel.transData.transform(points) * scale, panel.bbox.get_points() * scale
    centres = anchors  # of the boxes that are taken so far
    for start, end in () if arrows is None else arrows:
        ends = panel.transData.transform([start, end]) * scale
        centres = np.vstack([centres, np.linspace(ends[0], ends[1], 2 + int(math.dist(*ends) / 8))])
    sizes = np.full_like(centres, _DOT - _MARGIN)
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    to_edge = directions / np.abs(directions).max(axis=1, keepdims=True)
    for label, point, anchor, half in zip(labels, points, anchors, halves + _MARGIN, strict=True):
        for gap in _GAPS:
            places = anchor + to_edge * half + directions * gap
            inside = ((places - half >= frame[0]) & (places + half <= frame[1])).all(axis=1)
            touches = (np.abs(places[:, None] - centres) < sizes + half).all(axis=2).any(axis=1)
            if (free := inside & ~touches).any():
                break
        else:
            raise FirthError("the labels do not fit beside their points; draw fewer words")
        chosen = int(free.argmax())
        centres = np.vstack([centres, places[chosen]])
        sizes = np.vstack([sizes, half - _MARGIN])
        label.xyann = tuple(places[chosen] - anchor)
        if gap > _DOT:
            end = panel.transData.inverted().transform((anchor + directions[chosen] * gap) / scale)
            line = np.column_stack([point, end])
            panel.plot(*line, color="0.7", linewidth=0.5, zorder=0, scalex=False, scaley=False)
