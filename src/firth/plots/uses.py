"""The uses of one word, each placed by its vector in its sentence."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from firth.errors import FirthError
from firth.evaluation.sets import Use
from firth.plots.labels import label_points
from firth.plots.maps import Projection, empty_map, legend_above
from firth.vectors import Vectors
from firth.vectors.search import require_count

if TYPE_CHECKING:
    from firth.methods.elmo.embedding import LayerChoice
    from firth.methods.elmo.model import ContextualModel

Texts = Iterable[str | Sequence[str]]

_CONTEXT = 100  # tokens on each side that the model reads
_LABEL_LENGTH = 30


def word_uses(
    model: "ContextualModel",
    word: str,
    texts: Texts | Mapping[str, Texts],
    *,
    layer: "LayerChoice" = -1,
    limit: int = 40,
    method: Projection = "pca",
    seed: int = 1,
) -> Figure:
    """A map of the first `limit` uses of a word, in any letter case, in texts or in each group."""
    if not hasattr(model, "tokenize"):
        raise FirthError("this model gives all uses of a word one vector; use an ELMo model")
    limit = require_count("limit", limit)
    named = texts if isinstance(texts, Mapping) else {"": texts}
    groups = {n: list(islice(_uses(model, word, some), limit)) for n, some in named.items()}
    uses = [use for group in groups.values() for use in group]
    if len(uses) < 3:
        raise FirthError(f"the texts use {word!r} {len(uses)} times; a map needs three or more")
    embedded = model.embed_tokens([use.tokens for use in uses], layer)
    rows = [layers[:, use.place].ravel() for layers, use in zip(embedded, uses, strict=True)]
    keys: list[Any] = list(range(len(uses)))
    figure, panel, points = empty_map(Vectors(keys, np.stack(rows)), keys, method, seed)
    figure.set_size_inches(*1.4 * figure.get_size_inches())  # these labels are long
    numbers = np.repeat(np.arange(len(groups)), list(map(len, groups.values())))
    x, y = points.T
    dots = [
        panel.scatter(x[numbers == n], y[numbers == n], 14, f"C{n}") for n in range(len(groups))
    ]
    legend_above(panel, dots, list(groups))
    label_points(figure, panel, points, list(map(_label, uses)), [f"C{n}" for n in numbers])
    return figure


def _uses(model: "ContextualModel", word: str, texts: Texts) -> Iterator[Use]:
    wanted = [token.casefold() for token in (word, *model.tokenize(word))]
    wanted = wanted if len(wanted) == 2 else wanted[:1]
    for text in [texts] if isinstance(texts, str) else texts:
        tokens = model.tokenize(text) if isinstance(text, str) else list(text)
        for place, token in enumerate(tokens):
            if token.casefold() in wanted:
                start = max(0, place - _CONTEXT)
                yield Use(tokens[start : place + _CONTEXT + 1], place - start)


def _label(use: Use) -> str:
    """The word in capitals, with as many of its neighbours as fit."""
    before, label, after = use.tokens[: use.place], use.tokens[use.place].upper(), use.place + 1
    for step in range(4):
        if step < len(before) and len(label) + len(before[-1 - step]) < _LABEL_LENGTH:
            label = f"{before[-1 - step]} {label}"
        else:
            before = []
        following = use.tokens[after : after + 1]
        if following and len(label) + len(following[0]) < _LABEL_LENGTH:
            label, after = f"{label} {following[0]}", after + 1
    return label
