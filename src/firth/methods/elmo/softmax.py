"""The softmax over words that both directions share: sampled to learn, exact to be judged."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from firth.methods.elmo.characters import Spellings
from firth.methods.elmo.network import Network
from firth.methods.elmo.packing import FIRST_WORD, Ids, Packed, Spans, pack

# The classes are START, END, this, and then the words of the vocabulary.
UNKNOWN = FIRST_WORD

_NOISE_POWER = 0.75
_LOGITS_AT_ONCE = 2**22
_STEPS_IN_BATCH = 2048


class Sampler:
    """Draws different classes, each with a known chance: its count to the power 0.75, scaled.

    The commonest reach a chance of 1 and are in every sample, so they add no variance.
    """

    def __init__(self, counts: Ids, size: int) -> None:
        weights = np.maximum(counts, 1) ** _NOISE_POWER
        self.size = min(size, len(weights))
        falling = np.sort(weights)[::-1]
        # With the k heaviest certain, the others share the size - k places that are left.
        scales = (self.size - np.arange(self.size)) / falling[::-1].cumsum()[::-1][: self.size]
        self.chances: NDArray[np.float64] = np.minimum(1, weights * scales.max())
        self._bounds = self.chances.cumsum()[:-1]

    def draw(self, generator: np.random.Generator) -> Ids:
        """Systematic sampling: a comb with teeth 1 apart, laid on the chances at random."""
        return np.unique(self._bounds.searchsorted(generator.random() + np.arange(self.size)))


class Softmax(nn.Module):
    """A row for each class: its weights, then its bias."""

    def __init__(self, words: list[str], rows: Tensor) -> None:
        super().__init__()
        self.words, self.rows = words, nn.Parameter(rows)

    @classmethod
    def unigram(cls, words: list[str], counts: Ids, dim: int) -> "Softmax":
        rows = torch.zeros(len(counts), dim + 1)
        rows[:, -1] = torch.tensor(np.log(np.maximum(counts, 1) / counts.sum()))
        return cls(words, rows)

    @torch.no_grad()
    def inherit(self, earlier: "Softmax") -> None:
        """Take the rows of the words that `earlier` predicts. New words split up its <UNK>."""
        theirs = torch.tensor(earlier.classes(self.words))
        theirs = torch.cat([theirs[:UNKNOWN], torch.tensor([UNKNOWN]), theirs[UNKNOWN:]])
        shares = self.rows[theirs == UNKNOWN, -1].log_softmax(dim=0)
        self.rows.copy_(earlier.rows.cpu()[theirs])
        self.rows[theirs == UNKNOWN, -1] += shares

    def classes(self, words: list[str]) -> Ids:
        """The class of each token of a stream that has these words."""
        known = {word: number for number, word in enumerate(self.words, UNKNOWN + 1)}
        return np.array([*range(FIRST_WORD), *(known.get(word, UNKNOWN) for word in words)])

    def sampled_loss(self, outputs: Tensor, targets: Ids, sample: Ids, chances: Ids) -> Tensor:
        """The summed loss, with the softmax's denominator estimated without bias.

        The target counts in it as it is; any other class of the sample counts 1 / chance times,
        which is the correction of importance sampling: its logit loses log(chance).
        """
        device = outputs.device
        used, where = np.unique(np.concatenate([sample, targets]), return_inverse=True)
        rows = functional.embedding(torch.tensor(used, device=device), self.rows, sparse=True)
        drawn = rows.index_select(0, torch.tensor(where[: len(sample)], device=device))
        wanted = rows.index_select(0, torch.tensor(where[len(sample) :], device=device))
        bias = drawn[:, -1] - torch.tensor(np.log(chances[sample]), device=device).to(rows.dtype)
        # A target takes its own column if it was drawn, and else a spare one after the others.
        weights = functional.pad(drawn[:, :-1], (0, 0, 0, 1))
        logits = functional.linear(outputs, weights, functional.pad(bias, (0, 1), value=-math.inf))
        found = sample.searchsorted(targets)
        found[sample.take(found, mode="clip") != targets] = len(sample)
        columns = torch.tensor(found, device=device)
        own = (outputs * wanted[:, :-1]).sum(dim=1) + wanted[:, -1]
        with torch.autocast(device.type, enabled=False):  # the softmax sums in 32 bits anyway
            logits[torch.arange(len(logits), device=device), columns] = own.to(logits.dtype)
            return functional.cross_entropy(logits, columns, reduction="none").sum(dtype=rows.dtype)

    @torch.no_grad()
    def exact_loss(self, outputs: Tensor, targets: Ids) -> float:
        """The summed loss, over all classes."""
        outputs = functional.pad(outputs, (0, 1), value=1)
        own = (outputs * self.rows[torch.tensor(targets, device=outputs.device)]).sum(dim=1)
        totals = torch.full_like(own, -math.inf)
        for rows in self.rows.split(max(1, _LOGITS_AT_ONCE // len(outputs))):  # type: ignore[no-untyped-call]
            totals = totals.logaddexp((outputs @ rows.T).logsumexp(dim=1))
        return float((totals - own).sum(dtype=torch.float64))


def token_vectors(network: Network, spellings: Spellings, batch: Packed) -> Tensor:
    """The packed inputs of the LSTMs. Each distinct token is encoded once."""
    distinct, where = np.unique(batch.inputs.ravel(), return_inverse=True)
    table: Tensor = network.encoder(spellings[distinct])
    inputs = table.index_select(0, torch.tensor(where, device=table.device))
    return inputs.view(*batch.inputs.shape, -1)


@torch.no_grad()
def perplexity(
    network: Network, softmax: Softmax, spellings: Spellings, classes: Ids, ids: Ids, spans: Spans
) -> float:
    """e to the exact mean loss of both directions, over the words and the ends of lines."""
    loss = 0.0
    for run in spans.longest_first().in_runs(_STEPS_IN_BATCH):
        batch = pack(ids, run)
        outputs = network(token_vectors(network, spellings, batch), batch.sizes)[-1]
        loss += softmax.exact_loss(outputs.flatten(0, 1), classes[batch.targets].ravel())
    return float(torch.tensor(loss / (2 * spans.lengths.sum()), dtype=torch.float64).exp())
