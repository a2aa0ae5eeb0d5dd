"""How the vocabulary and the co-occurrence matrix grow with the corpus (Zakirov's figures 1-3)."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from firth.corpus.corpus import DEFAULT_MEMORY
from firth.corpus.encoded import EncodedCorpus
from firth.corpus.workfiles import usable_work_folder

_HALVINGS = 10
_FEWEST_IDS = 64


@dataclass(frozen=True)
class Growth:
    """For ever longer beginnings of a corpus: its words, distinct words and non-zero pairs."""

    window: int
    tokens: list[int]
    vocabulary: list[int]
    pairs: list[int]

    @property
    def vocabulary_exponent(self) -> float:
        """The b of Heaps' law, vocabulary = a * tokens^b; NaN if the corpus is too short."""
        return _exponent(self.tokens, self.vocabulary)

    @property
    def pairs_exponent(self) -> float:
        return _exponent(self.tokens, self.pairs)

    @property
    def pairs_per_word(self) -> float:
        """The mean number of entries in a row of the whole corpus' matrix."""
        return self.pairs[-1] / self.vocabulary[-1]


def measure_growth(
    corpus: EncodedCorpus,
    *,
    window: int = 5,
    threads: int = 1,
    memory: int = DEFAULT_MEMORY,
    work_folder: str | os.PathLike[str] | None = None,
    on_progress: Callable[[float], None] = lambda done: None,
) -> Growth:
    """Count the whole corpus, its first half, its first quarter and so on.

    Only words of its vocabulary are seen, so encode it with min_count=1 to see them all.
    `on_progress` is told how many ids have been counted, of about twice the corpus' length.
    """
    from firth.corpus.cooccurrence.counter import Counter

    counter = Counter(
        window=window,
        weighting="flat",
        side="both",
        memory=memory,
        threads=threads,
        folder=usable_work_folder(work_folder),
    )
    ids, growth, counted = corpus.ids, Growth(window, [], [], []), 0
    ends = [len(ids) >> halvings for halvings in range(_HALVINGS, 0, -1)]
    seen, start = np.zeros(len(corpus.words), np.int64), 0
    for end in [*(end for end in ends if end >= _FEWEST_IDS), len(ids)]:
        for part in np.array_split(ids[start:end], 1 + (end - start) // 2**22):
            seen += np.bincount(part + 1, minlength=len(seen) + 1)[1:]
        matrix = counter.count(ids[:end], np.ones(len(seen)), 0, lambda done: None)
        growth.tokens.append(int(seen.sum()))
        growth.vocabulary.append(int(np.count_nonzero(seen)))
        growth.pairs.append(len(matrix.values))
        start, counted = end, counted + end
        on_progress(counted)
    return growth


def _exponent(x: list[int], y: list[int]) -> float:
    points = np.log([point for point in zip(x, y, strict=True) if all(point)])
    return float(np.polyfit(points[:, 0], points[:, 1], 1)[0]) if len(points) > 1 else math.nan
