"""Running the network over a stream of ids, and summing its outputs into rows.

A row for each token, for each sentence or for each word of a vocabulary: only `rows` differs.
"""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from firth.corpus import BREAK
from firth.errors import FirthError
from firth.methods.elmo.lstm import State
from firth.methods.elmo.network import Network
from firth.methods.elmo.packing import END, FIRST_WORD, START, Ids, Spans, pack

LayerChoice = Literal["all", "mix"] | int | Sequence[float]

_SENTENCES_IN_BATCH = 128
_GATES_AT_ONCE = 2**21


class Batch(NamedTuple):
    tokens: Ids  # (direction, packed row): what is read
    rows: Ids  # the same shape: where its output is added
    sizes: list[int]


def layer_weights(layer: LayerChoice, count: int) -> Tensor:
    """A matrix that makes the layers asked for out of the network's `count`."""
    if isinstance(layer, str):
        if layer in ("all", "mix"):
            return torch.eye(count) if layer == "all" else torch.full((1, count), 1 / count)
    elif isinstance(layer, Integral):
        if -count <= int(layer) < count:
            return torch.eye(count)[[int(layer)]]
    elif (given := np.array(layer)).shape == (count,) and given.dtype.kind in "iuf":
        weights = torch.tensor(given[None], dtype=torch.float32)
        if weights.isfinite().all():
            return weights
    raise FirthError(
        f"the layer must be all, mix, 0 to {count - 1} or {count} weights, not {layer!r:.60}"
    )


def apart(ids: Ids, spans: Spans, rows: Ids) -> Iterator[Batch]:
    """Every span from a state of zeros. `rows` has an entry for each place of the stream."""
    spans = spans.longest_first()
    for start in range(0, len(spans.starts), _SENTENCES_IN_BATCH):
        batch = pack(ids, spans.take(slice(start, start + _SENTENCES_IN_BATCH)))
        yield Batch(batch.inputs, rows[batch.places], batch.sizes)


def in_a_row(ids: Ids, spans: Spans, rows: Ids) -> Iterator[Batch]:
    """Lines one after another, each with both of its marks, as AllenNLP carries its state on."""
    places = [np.arange(start, start + length + 1) for start, length in zip(*spans, strict=True)]
    both = np.stack([np.concatenate(places), np.concatenate([line[::-1] for line in places])])
    tokens = ids[both] + FIRST_WORD
    marks = np.tile([START, END], len(places))
    tokens[ids[both] == BREAK] = np.concatenate([marks, marks[::-1]])
    yield Batch(tokens, rows[both], [1] * both.shape[1])


def add_outputs(
    network: Network, table: Tensor, batch: Batch, weights: Tensor, totals: Tensor
) -> None:
    """Add to `totals`, which is (row, direction, chosen layer, value). `table` has the tokens."""
    device, states, sums = table.device, dict[int, State](), totals.flatten(0, 1)
    is_learning = torch.is_grad_enabled() and any(p.requires_grad for p in network.parameters())
    # A few steps at a time stay in the cache, and bound the memory of a long sentence.
    at_once = batch.tokens.size if is_learning else _GATES_AT_ONCE // (8 * network.shape.cells)
    steps = Spans(np.cumsum([0, *batch.sizes[:-1]]), np.array(batch.sizes))
    for starts, sizes in steps.in_runs(max(1, at_once)):
        part = slice(starts[0], starts[-1] + sizes[-1])
        inputs = table[torch.tensor(batch.tokens[:, part], device=device)]
        layers = torch.stack(network(inputs, sizes.tolist(), states), dim=2).flatten(0, 1)
        with torch.autocast(device.type, enabled=False):
            chosen = weights.to(device) @ layers.float()
        rows = torch.tensor(2 * batch.rows[:, part] + [[0], [1]], device=device)
        sums.index_add_(0, rows.flatten(), chosen.to(sums.dtype))


def new_totals(network: Network, rows: int, weights: Tensor) -> Tensor:
    """With a last row to spare, for the marks around sentences and whatever else is not wanted."""
    return torch.zeros(rows + 1, 2, len(weights), network.shape.projection, device=network.device)


def as_vectors(totals: Tensor) -> Tensor:
    """(row, layer, both directions' values), without the spare row."""
    return totals[:-1].transpose(1, 2).flatten(2)
