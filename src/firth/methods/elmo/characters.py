"""From a token's bytes to its vector: convolutions, highway layers and a projection."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from firth.errors import FirthError
from firth.methods.elmo.architecture import Architecture

SENTENCE_START, SENTENCE_END, WORD_START, WORD_END, PADDING = range(256, 261)
CHARACTERS = 261

Spellings = NDArray[np.int16]

_VALUES_AT_ONCE = 2**21  # more would leave the cache
_TOKENS_AT_ONCE = 1024
_LENGTH_STEP = 3


def spell(words: Sequence[object], width: int) -> Spellings:
    """A row of character ids for the start of a sentence, for its end, then for each word."""
    encoded = [b"?", b"?"]
    for word in words:
        if not isinstance(word, str):
            raise FirthError(f"ELMo reads spellings, so a token must be text, not {word!r:.40}")
        encoded.append(word[:width].encode("utf-8", "ignore")[: width - 2])
    lengths = np.fromiter(map(len, encoded), np.intp, len(encoded))
    rows = np.full((len(encoded), width), PADDING, np.int16)
    rows[:, 1:][np.arange(width - 1) < lengths[:, None]] = np.frombuffer(b"".join(encoded), "u1")
    rows[:, 0], rows[np.arange(len(rows)), lengths + 1] = WORD_START, WORD_END
    rows[:2, 1] = SENTENCE_START, SENTENCE_END
    return rows


class Affine(nn.Module):
    """x W + b, where W may have its inputs over several axes."""

    def __init__(self, *shape: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(shape))
        self.bias = nn.Parameter(torch.empty(shape[-1]))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addmm(self.bias, inputs, self.weight)


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate, self.transform = Affine(size, size), Affine(size, size)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.lerp(inputs, self.transform(inputs).relu(), self.gate(inputs).sigmoid())


class TokenEncoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        self.characters = nn.Parameter(torch.empty(CHARACTERS, shape.character_dim))
        self.filters = nn.ModuleList(Affine(w, shape.character_dim, n) for w, n in shape.filters)
        self.highways = nn.Sequential(*(Highway(shape.features) for _ in range(shape.highways)))
        self.projection = Affine(shape.features, shape.projection)

    def forward(self, spellings: Spellings) -> Tensor:
        """A vector for each row of `spell`."""
        order = np.argsort((spellings != PADDING).sum(axis=1), kind="stable")
        activation, vectors = getattr(torch, self.shape.activation), []
        for part in np.array_split(order, -(-len(order) // _TOKENS_AT_ONCE)):
            features = activation(self._responses(spellings[part]))
            vectors.append(self.projection(self.highways(features)))
        places = torch.tensor(order.argsort(), device=self.characters.device)
        return torch.cat(vectors).index_select(0, places)

    @torch.no_grad()
    def standardize(self, sample: Spellings) -> None:
        """Make each filter fire for half of the sample, and its vectors standard.

        A maximum over many windows is high for every word. Left so, all tokens would begin with
        nearly the same vector, and the first thousands of steps would go into parting them.
        """
        counts = [count for _, count in self.shape.filters]
        medians = self._responses(sample).median(dim=0).values
        for kernel, median in zip(self._kernels(), medians.split(counts), strict=True):  # type: ignore[no-untyped-call]
            kernel.bias.sub_(median)
        self.projection.weight.div_(self(sample).std(dim=0).clamp(min=1e-2))
        self.projection.bias.sub_(self(sample).mean(dim=0))

    def _kernels(self) -> list[Affine]:
        return cast(list[Affine], list(self.filters))

    def _responses(self, spellings: Spellings) -> Tensor:
        """Each filter's highest response to each token, shorter tokens first.

        Every window that lies wholly in the padding gives the same value, so only the first is
        needed; tokens of like length go together to make use of that.
        """
        shape, pooled = self.shape, []
        needed = (spellings != PADDING).sum(axis=1) + 1
        rounded = np.minimum(-(-needed // _LENGTH_STEP) * _LENGTH_STEP, shape.max_characters)
        # Narrow filters are filled up with zeros, so that one product serves all widths.
        flat = [kernel.weight.flatten(0, 1) for kernel in self._kernels()]
        rows = shape.widest * shape.character_dim
        joint = torch.cat([functional.pad(one, (0, 0, 0, rows - len(one))) for one in flat], dim=1)
        for places in np.unique(rounded).tolist():
            alike = spellings[rounded == places]
            step = max(1, _VALUES_AT_ONCE // (places * shape.features))
            for start in range(0, len(alike), step):
                pooled.append(self._pooled(alike[start : start + step], places, joint))
        bias = torch.cat([kernel.bias for kernel in self._kernels()])
        return torch.cat(pooled) + bias.to(pooled[0].dtype)

    def _pooled(self, spellings: Spellings, places: int, kernel: Tensor) -> Tensor:
        """Each filter's highest response over the first `places` windows."""
        shape, device = self.shape, kernel.device
        windows = np.arange(places)[:, None] + np.arange(shape.widest)
        ids = torch.tensor(spellings.take(windows, axis=1, mode="clip"), device=device).long()
        responses = self.characters.index_select(0, ids.flatten()).view(-1, len(kernel)) @ kernel
        responses = responses.view(len(spellings), places, -1)
        if windows[-1, -1] >= shape.max_characters:
            ends = windows[:, :1] + np.repeat(*np.array(shape.filters).T)
            beyond = torch.tensor(ends > shape.max_characters, device=device)
            responses = responses.masked_fill(beyond, -torch.inf)
        if not responses.requires_grad:
            return responses.amax(dim=1)
        # The same, but it remembers where the maximum was, which makes its gradient cheap.
        channels_last = responses.unsqueeze(1).permute(0, 3, 1, 2)
        return functional.max_pool2d(channels_last, (1, places)).flatten(1)
