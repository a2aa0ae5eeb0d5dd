"""Which rows a predictive network has, and which of them each thread gets a copy of."""

from dataclasses import dataclass

import numpy as np

from firth.corpus import EncodedCorpus, Key
from firth.errors import FirthError
from firth.kernels.huffman import huffman_paths
from firth.kernels.jit import Array
from firth.kernels.memory import padded
from firth.kernels.optimizers import mean_gaps
from firth.kernels.subwords import ngram_buckets
from firth.kernels.tiles import TILE
from firth.methods.predictive import PredictiveMethod

_NO_STARTS, _NO_ENTRIES = np.zeros(0, np.int64), np.zeros(0, np.int32)
_USES_WORTH_A_COPY = 32  # in one job, which ends with a merge
_BYTES_FOR_COPIES = 128 * 2**20
# Along its stiffest direction a row settles within about this many uses.
_USES_TO_SETTLE = 30


@dataclass(frozen=True)
class Copies:
    rows: Array  # inputs, then outputs, then positions
    shares: Array  # of a copy's change that goes to its row
    inputs: int
    outputs: int


class Layout:
    def __init__(self, method: PredictiveMethod, corpus: EncodedCorpus) -> None:
        self.method, self.size, self.stride = method, len(corpus.words), padded(method.dim)
        self.settled = method.settled(corpus)
        self.keep = corpus.keep_probabilities(self.settled.subsample, method.subsample_count)
        self.frequencies = corpus.counts * self.keep / len(corpus.ids)  # for each id of the corpus
        noise = corpus.counts.astype(np.float64) ** method.noise_power
        self.noise = noise / noise.sum()
        self.part_starts, self.parts, self.buckets = _NO_STARTS, _NO_ENTRIES, _NO_ENTRIES
        if method.ngrams:
            self.part_starts, self.parts, self.buckets = _subword_parts(
                corpus.words, *method.ngrams
            )
        self.path_starts, self.turns = _NO_STARTS, _NO_ENTRIES
        if method.objective == "hierarchical":
            self.path_starts, self.turns = huffman_paths(corpus.counts)
        self.inputs = self.size + len(self.buckets)
        self.first_output = 0 if method.tied else self.inputs
        self.first_position = self.first_output + self.size
        self.positions = (2 * (method.window + TILE) + 1) * method.learns_positions
        self.shared_rows = self.first_position + self.positions

    def copies(self, threads: int, job_size: int, samples: int) -> Copies:
        """Choose by how often a job of `job_size` ids uses a row; a tile has `samples` of noise."""
        input_uses, output_uses = (job_size * uses for uses in self._uses(samples))
        most = _BYTES_FOR_COPIES // (threads * 4 * self.stride * 4) if threads > 1 else 0
        outputs = np.arange(min(most, int((output_uses >= _USES_WORTH_A_COPY).sum())))
        if self.method.objective == "softmax":  # every step writes to every output
            outputs = np.arange(min(most, self.size))
        busy = np.flatnonzero(input_uses >= _USES_WORTH_A_COPY)
        inputs = np.sort(busy[np.argsort(-input_uses[busy], kind="stable")[:most]])
        if self.method.tied:
            inputs, outputs, input_uses = outputs, outputs[:0], input_uses + output_uses
        elif not self.method.ngrams:
            inputs = np.arange(len(inputs))
        positions = self.first_position + np.arange(self.positions)
        uses = np.concatenate(
            [input_uses[inputs], output_uses[outputs], np.full(self.positions, np.inf)]
        )
        # Copies that settle between merges all make the same correction, so their sum would
        # overshoot: those are averaged. Those that barely move are added up, and lose nothing.
        settled = 1 - np.exp(-uses / _USES_TO_SETTLE)
        shares = np.minimum(1, 1 / (0.25 + (threads - 1) * settled))
        rows = np.concatenate([inputs, self.first_output + outputs, positions])
        return Copies(rows, shares.astype(np.float32), len(inputs), len(outputs))

    def gaps(self, samples: int) -> Array:
        """For each shared row, the mean number of batches from one that uses it to the next."""
        method = self.method
        tiles = -(-method.batch_size // (TILE * method.pairs_per_word))
        input_uses, output_uses = self._uses(samples)
        uses = input_uses + output_uses if method.tied else np.append(input_uses, output_uses)
        in_batch = uses * (tiles * TILE / self.frequencies.sum())
        return mean_gaps(in_batch)

    def _uses(self, samples: int) -> tuple[Array, Array]:
        """How often each input and each output is used, for one id of the corpus."""
        inputs: Array = self.frequencies
        outputs: Array = self.frequencies
        if self.method.ngrams:
            inputs = np.bincount(self.parts, np.repeat(self.frequencies, np.diff(self.part_starts)))
        if self.method.draws_noise:
            outputs = self.frequencies + self.frequencies.sum() * samples / TILE * self.noise
        elif self.method.objective == "hierarchical":
            passing = np.repeat(self.frequencies, np.diff(self.path_starts))
            outputs = np.bincount(self.turns // 2, passing, self.size)
        return inputs, outputs


def _subword_parts(
    words: list[Key], min_n: int, max_n: int, buckets: int
) -> tuple[Array, Array, Array]:
    """Each word's own row and then its n-grams' rows, and the buckets in use."""
    try:
        spellings = [str.encode(word, "utf-8", "surrogateescape") for word in words]  # type: ignore[arg-type]
    except (TypeError, UnicodeError):
        raise FirthError(
            "fastText needs words with a spelling; use SkipGram for item ids"
        ) from None
    starts, hashed = ngram_buckets(spellings, min_n, max_n, buckets)
    used, rows = np.unique(hashed, return_inverse=True)
    own = np.arange(len(words) + 1)
    parts = np.insert(rows.astype(np.int32) + len(words), starts[:-1], own[:-1])
    return starts + own, parts, used
