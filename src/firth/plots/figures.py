"""Making, finishing and saving a figure. Nothing here touches pyplot or its global settings."""

import io
import logging
import os
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from firth.errors import FirthError
from firth.outfile import check_new_file, new_file

_FORMATS = ("png", "svg", "pdf")
_FONT = "DejaVu Sans"  # comes with matplotlib, and covers Latin, Greek and Cyrillic
_CJK = ("CJK", "HANGUL", "HIRAGANA", "KATAKANA", "BOPOMOFO", "IDEOGRAPHIC", "FULLWIDTH")


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Shows in a notebook that has not loaded pyplot."""
        return rendered(self, "png")


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6, 4), **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, each of `size` inches."""
    figure = _Figure((size[0] * columns, size[1] * rows), dpi=130, layout="constrained")
    FigureCanvasAgg(figure)
    panels = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.set_axisbelow(True)
    return figure, panels


def printable(text: object, longest: int = 60) -> str:
    """Text for a label: short, and with control characters and stray bytes spelled out."""
    shown = "".join(
        repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in str(text)
    )
    return (
        shown if len(shown) <= longest else f"{shown[: longest // 2]}…{shown[-longest // 2 + 1 :]}"
    )


def legend(panel: Axes, handles: list[Any], labels: list[Any], **placement: Any) -> None:
    if len(handles) > 1:
        made = panel.legend(handles, ["-"] * len(handles), frameon=False, **placement)
        for text, label in zip(made.get_texts(), labels, strict=True):
            text.set_text(printable(label))  # matplotlib would drop a label that starts with "_"


def logarithmic(panel: Axes) -> None:
    panel.set(xscale="log", yscale="log")
    for axis in (panel.xaxis, panel.yaxis):
        low, high = axis.get_data_interval()
        steps = (1,) if high > 300 * low else (1, 2, 5) if high > 5 * low else range(1, 10)
        axis.set_major_locator(LogLocator(subs=steps))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(NullFormatter())


def finish(figure: Figure) -> Figure:
    """Take all text literally, in fonts that have its characters."""
    texts = figure.findobj(Text)
    families = _families({c for text in texts for c in text.get_text() if not c.isspace()})
    for text in texts:
        text.set(parse_math=False, usetex=False, fontfamily=families)
    return figure


def _families(characters: set[str]) -> list[str]:
    families, missing = [_FONT], _lacking(font_manager.findfont(_FONT), characters)
    # The system is asked, since matplotlib's own list misses fonts installed after its first use.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else ():
        with suppress(RuntimeError, NotImplementedError, OSError):  # damaged, or bitmaps only
            if missing and (still := _lacking(path, missing)) != missing:
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                missing = still
    if missing:
        logging.getLogger("firth").warning(
            f"No installed font has the characters {''.join(sorted(missing)[:8])!r}, which will "
            f"show as boxes; install {' and '.join(sorted(set(map(_font_for, missing)))[:4])}."
        )
    return families


def _plainest_first(path: str) -> tuple[bool, str]:
    return any(style in path.lower() for style in ("bold", "italic", "oblique", "serif")), path


def _lacking(path: str, characters: set[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}


def _font_for(character: str) -> str:
    script = unicodedata.name(character, "SYMBOLS").replace("-", " ").split()[0]
    if script in _CJK:
        return "Noto Sans CJK (Debian: fonts-noto-cjk)"
    if unicodedata.category(character)[0] in "LM":
        return f"Noto Sans {script.title()} (Debian: fonts-noto-core)"
    return "Noto Sans Symbols or Noto Emoji"


@contextmanager
def glyph_warnings_off() -> Iterator[None]:
    """`finish` has named the missing font once; matplotlib would warn of every character."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def rendered(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    with glyph_warnings_off():
        figure.savefig(picture, format=kind)
    return picture.getvalue()


def check_picture(path: str | os.PathLike[str], *, overwrite: bool) -> str:
    """Raise now whatever would stop `save`; returns the format."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _FORMATS:
        raise FirthError(f"cannot tell the format of {path}; end its name in .png, .svg or .pdf")
    check_new_file(path, overwrite=overwrite)
    return kind


def save(figure: Figure, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a PNG, SVG or PDF file, whole or not at all."""
    picture = rendered(figure, check_picture(path, overwrite=overwrite))
    with new_file(path, overwrite=overwrite) as file:
        file.write(picture)
