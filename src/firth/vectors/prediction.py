"""p(context | word), from models whose objective estimates it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from firth.corpus import Key
from firth.errors import FirthError
from firth.vectors.lookup import Lookup

_WITH_PROBABILITIES = ("softmax", "sampled-softmax", "nce", "hierarchical")
_SCORES_AT_ONCE = 2**23


def context_probabilities(vectors: Lookup, key: Key) -> NDArray[np.float64]:
    """The probability of each of `vectors.words` in the context of `key`; they sum to 1."""
    word = _word_rows(vectors, [key])[0].astype(np.float64)
    parameters = vectors.parameters
    if "tree" in parameters:
        scores = parameters["tree"] @ word
        log_turns = -np.logaddexp(0, np.stack([-scores, scores], axis=1).ravel())
        along_paths = np.concatenate([[0], np.cumsum(log_turns[parameters["turns"]])])
        return np.asarray(np.exp(np.diff(along_paths[parameters["paths"]])))
    scores = parameters["context"] @ word
    return np.asarray(np.exp(scores - np.logaddexp.reduce(scores)))


def log_normalizers(vectors: Lookup, keys: Iterable[Key]) -> NDArray[np.float64]:
    """log sum_w exp(e_key . c_w) for each key. NCE fixes it at 0, and training brings it there."""
    from scipy.special import logsumexp

    words = _word_rows(vectors, list(keys))
    if "context" not in vectors.parameters:
        raise FirthError("hierarchical softmax has no normaliser: its tree sums to 1 by design")
    batches = np.array_split(words, 1 + len(words) * len(vectors) // _SCORES_AT_ONCE)
    context = vectors.parameters["context"]
    return np.concatenate([logsumexp(batch @ context.T, axis=1) for batch in batches], dtype=float)


def _word_rows(vectors: Lookup, keys: list[Key]) -> NDArray[np.float32]:
    objective = vectors.info.get("options", {}).get("objective")
    if objective not in _WITH_PROBABILITIES or vectors.info.get("transforms"):
        raise FirthError(
            "only a model as it was trained, with one of the objectives "
            f"{', '.join(_WITH_PROBABILITIES)}, gives probabilities; train with one of those"
        )
    found, rows = vectors.gather(keys)  # right as it is for unseen words, which have no mix
    found[rows >= 0] = vectors.parameters["word"][rows[rows >= 0]]
    return np.asarray(found)
