"""Joining known pairs of words into phrases, the same way in a corpus, a text and a query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.corpus.tokenizer import Key, Tokenizer

Pair = tuple[str, str]
Ids = NDArray[Any]


class Joiner:
    """One pass over ids. `numbers` gives each word its id, and gains the phrases that it lacks.

    Any id of -1 is a barrier; so is any id that is in no pair.
    """

    def __init__(self, pairs: Iterable[Pair], numbers: dict[Any, int]) -> None:
        entries = sorted(
            (numbers[a] << 32 | numbers[b], numbers.setdefault(f"{a}_{b}", len(numbers)))
            for a, b in pairs
            if a in numbers and b in numbers
        )
        self.codes, self.phrases = np.array(entries, np.int64).reshape(-1, 2).T.copy()
        # Two hashed marks, one for each side, dismiss nearly all pairs without a search.
        self.opens, self.closes = np.zeros((2, len(numbers) + 1), np.uint64)
        first, second = self.codes >> 32, self.codes & 0xFFFFFFFF
        np.bitwise_or.at(self.opens, first, np.uint64(1) << (second & 63).astype(np.uint64))
        self.closes[second] = np.uint64(1) << (second & 63).astype(np.uint64)

    def find(self, ids: Ids) -> tuple[Ids, Ids]:
        """Where phrases start, and their ids. Of two that overlap, the left one is taken."""
        at = np.flatnonzero((self.opens.take(ids[:-1]) & self.closes.take(ids[1:])) != 0)
        codes = ids[at].astype(np.int64) << 32 | ids[at + 1]
        entry = np.minimum(self.codes.searchsorted(codes), len(self.codes) - 1)
        is_pair = self.codes[entry] == codes
        at, entry = at[is_pair], entry[is_pair]
        run_start = np.maximum.accumulate(np.where(np.diff(at, prepend=-2) > 1, at, 0))
        taken = (at - run_start) % 2 == 0
        return at[taken], self.phrases[entry[taken]]


def joined(ids: Ids, at: Ids, phrases: Ids) -> Ids:
    """The ids with each pair that starts `at` replaced by its phrase."""
    ids = np.delete(ids, at + 1)
    ids[at - np.arange(len(at))] = phrases
    return ids


@dataclass(frozen=True, repr=False)
class PhraseTokenizer(Tokenizer):
    """A tokenizer that goes on to join the pairs of each pass. `rewrite` does not join."""

    phrases: tuple[tuple[Pair, ...], ...] = field(default=())

    def __post_init__(self) -> None:
        _ = self.plain  # checks the settings
        passes = tuple(tuple((a, b) for a, b in pairs) for pairs in self.phrases)
        object.__setattr__(self, "phrases", passes)

    def __repr__(self) -> str:
        return f"<{self.plain!r} with {sum(map(len, self.phrases)):,} phrases>"

    def __call__(self, text: str) -> list[str]:
        words: list[Any] = self.plain(text)
        if len(words) < 2:
            return words
        words, tokens, _ = self.join(words, np.arange(len(words)), np.array([0, len(words)]))
        return [words[token] for token in tokens]

    @cached_property
    def plain(self) -> Tokenizer:
        return Tokenizer(**{name: getattr(self, name) for name in Tokenizer.__dataclass_fields__})

    def join(self, words: Sequence[Key], tokens: Ids, starts: Ids) -> tuple[list[Key], Ids, Ids]:
        """Text i is tokens[starts[i]:starts[i + 1]], as places in `words`; so is the result."""
        numbers, names, joiners = self._tables
        words = list(words)
        for joiner in joiners:
            ids = np.array([numbers.get(word, -1) for word in words], np.intp)[tokens]
            inner = starts[1:-1]
            at, phrases = joiner.find(np.insert(ids, inner, -1))
            at -= (inner + np.arange(len(inner))).searchsorted(at)
            places = {word: place for place, word in enumerate(words)}
            distinct, which = np.unique(phrases, return_inverse=True)
            made = [names[phrase] for phrase in distinct]
            new = [phrase for phrase in made if phrase not in places]
            places.update(zip(new, range(len(words), len(words) + len(new)), strict=True))
            words += new
            tokens = joined(tokens, at, np.array([places[p] for p in made], np.intp)[which])
            starts = starts - at.searchsorted(starts)
        return words, tokens, starts

    @cached_property
    def _tables(self) -> tuple[dict[Key, int], list[Key], list[Joiner]]:
        pairs = [pair for pairs in self.phrases for pair in pairs]
        names: list[Key] = list(dict.fromkeys(w for a, b in pairs for w in (a, b, f"{a}_{b}")))
        numbers = {word: number for number, word in enumerate(names)}
        return numbers, names, [Joiner(pairs, numbers) for pairs in self.phrases]
