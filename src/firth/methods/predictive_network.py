"""Building the weights, tables and buffers of the predictive step from a method's options."""

import os

import numpy as np

from firth.corpus import EncodedCorpus, Key
from firth.errors import FirthError
from firth.kernels.batches import Batch
from firth.kernels.huffman import huffman_paths
from firth.kernels.jit import Array
from firth.kernels.memory import aligned_zeros, padded
from firth.kernels.network import Network, Workspace
from firth.kernels.objectives import OBJECTIVES, SOFTMAX
from firth.kernels.optimizers import MOMENTS, OPTIMIZERS, SGD
from firth.kernels.subwords import ngram_buckets
from firth.kernels.tiles import TILE
from firth.methods.base import Run, require_memory
from firth.methods.predictive import PredictiveMethod

# Sharing noise saves arithmetic and memory traffic. These are the most that cost no quality.
_PAIRS_PER_SAMPLE = float(os.environ.get("PPS", 3))
_TILES_PER_SAMPLE = float(os.environ.get("TPS", 2))
_LONGEST_SPAN = 32
_NO_STARTS, _NO_ENTRIES = np.zeros(0, np.int64), np.zeros(0, np.int32)


def noise_distribution(counts: Array, power: float) -> Array:
    weights = counts.astype(np.float64) ** power
    return np.asarray(weights / weights.sum())


def build_network(
    method: PredictiveMethod, corpus: EncodedCorpus, run: Run
) -> tuple[Network, Array]:
    """The network at its random start, and the hash bucket of each of its n-gram rows."""
    size, stride = len(corpus.words), padded(method.dim)
    part_starts, parts, buckets = _NO_STARTS, _NO_ENTRIES, _NO_ENTRIES
    if method.ngrams:
        part_starts, parts, buckets = _subword_parts(corpus.words, *method.ngrams)
    inputs = size + len(buckets)
    rows = inputs if method.tied else inputs + size
    results = size * ((method.mix != 1) + bool(method.ngrams))
    require_memory(
        4 * stride * (rows * (1 + MOMENTS[method.optimizer]) + results),
        f"{size:,} words of {method.dim:,} dimensions",
        "lower --dim, raise --min-count or set --max-vocab",
    )
    weights = aligned_zeros(rows * stride)
    _randomize(weights.reshape(rows, stride)[:inputs, : method.dim], run.generator())
    is_tree, is_sgd = method.objective == "hierarchical", method.optimizer == "sgd"
    path_starts, turns = huffman_paths(corpus.counts) if is_tree else (_NO_STARTS, _NO_ENTRIES)
    noise = noise_distribution(corpus.counts, method.noise_power)
    # An adaptive step is dear for each row it touches, so there a tile shares all its noise.
    pairs_per_sample = _PAIRS_PER_SAMPLE if is_sgd else np.inf
    most_pairs = 1 if method.averages_context else 2 * method.window
    network = Network(
        weights=weights,
        moments=aligned_zeros(rows * stride * MOMENTS[method.optimizer]),
        stride=stride,
        vocabulary=size,
        first_output=0 if method.tied else inputs,
        part_starts=part_starts,
        parts=parts,
        path_starts=path_starts,
        turns=turns,
        log_noise=np.log(noise).astype(np.float32),
        every_word=np.arange(size if method.objective == "softmax" else 0, dtype=np.int32),
        averages_context=method.averages_context,
        learns_positions=method.learns_positions,
        window=method.window,
        objective=OBJECTIVES[method.objective],
        negatives=method.negatives,
        pairs_per_sample=pairs_per_sample,
        most_samples=int(method.negatives * max(1, most_pairs / pairs_per_sample)) + TILE,
        tiles_per_sample=_TILES_PER_SAMPLE,
        span=_span(method, corpus),
        optimizer=OPTIMIZERS[method.optimizer],
        batch_size=method.batch_size,
    )
    return network, buckets


def build_workspace(network: Network) -> Workspace:
    stride, span = network.stride, network.span
    reach = span + 2 * network.window
    longest_path = int(np.diff(network.path_starts).max(initial=1))
    outputs = (TILE + 2 * network.window) * longest_path + network.most_samples
    outputs = max(outputs, len(network.every_word)) + 2 * TILE
    batch_rows = 0 if network.optimizer == SGD else len(network.weights) // stride
    descent = aligned_zeros(batch_rows * stride)
    return Workspace(
        composed=aligned_zeros(2 * reach * stride),
        inputs=aligned_zeros(reach, np.int64),
        input_targets=aligned_zeros(reach, np.int64),
        hidden=aligned_zeros(2 * span * stride),
        hidden_offsets=2 * stride * np.arange(span),
        hidden_targets=2 * stride * np.arange(span) + stride,
        positions=aligned_zeros((2 * network.window + 1) * stride * network.learns_positions),
        output_words=aligned_zeros(outputs, np.int32),
        outputs=aligned_zeros(outputs, np.int64),
        output_targets=aligned_zeros(outputs, np.int64),
        labels=aligned_zeros(TILE * outputs),
        scores=aligned_zeros((span if network.objective == SOFTMAX else TILE) * outputs),
        spare=aligned_zeros(TILE),
        changes=network.weights if network.optimizer == SGD else descent,
        batch=Batch(
            descent=descent,
            slots=aligned_zeros(batch_rows, np.int32),
            rows=aligned_zeros(batch_rows, np.int32),
            counters=aligned_zeros(2, np.int64),
        ),
    )


def _span(method: PredictiveMethod, corpus: EncodedCorpus) -> int:
    """One tile, unless more saves much work; never so long that a word fills it many times."""
    if method.objective != "softmax" and not (method.averages_context and method.ngrams):
        return TILE
    kept = corpus.counts * corpus.keep_probabilities(method.subsample, method.subsample_count)
    return int(np.clip(kept.sum() / kept.max() // TILE * TILE, TILE, _LONGEST_SPAN))


def _randomize(rows: Array, generator: np.random.Generator) -> None:
    """Uniform within +-1 / dim, a block at a time to hold no second matrix."""
    dim = rows.shape[1]
    for block in np.array_split(rows, 1 + rows.size // 2**16):
        block[:] = (generator.random(block.shape, np.float32) - 0.5) * (2 / dim)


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
