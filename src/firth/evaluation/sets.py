"""The kinds of evaluation set, as plain data."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Term = tuple[str, ...]  # a word, then the other words that would do as well for an answer


@dataclass(frozen=True, eq=False, repr=False)
class Pairs:
    """Pairs of words, and how alike people found them."""

    name: str
    pairs: list[tuple[str, str]]
    ratings: list[float]
    categories: list[str] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Analogies:
    """Questions a : b = c : d, each a row of four positions in `terms`."""

    name: str
    terms: list[Term]
    questions: NDArray[np.intp]
    categories: list[str] | None = None

    def rotated(self) -> "Analogies":
        """Every question four times, so that each of its words is asked for once."""
        turns = self.questions[:, [0, 1, 2, 3, 1, 0, 3, 2, 2, 3, 0, 1, 3, 2, 1, 0]]
        categories = self.categories and [name for name in self.categories for _ in range(4)]
        return Analogies(self.name, self.terms, turns.reshape(-1, 4), categories)


@dataclass(frozen=True, eq=False, repr=False)
class Tagging:
    """Sentences as (tokens, tags). Tags in the BIO scheme mark entities."""

    name: str
    train: list[tuple[list[str], list[str]]]
    test: list[tuple[list[str], list[str]]]


@dataclass(frozen=True, eq=False, repr=False)
class Texts:
    """Examples as (text, label)."""

    name: str
    train: list[tuple[str, str]]
    test: list[tuple[str, str]]


class Use(NamedTuple):
    """A word in its sentence."""

    tokens: list[str]
    place: int


class SensePair(NamedTuple):
    first: Use
    second: Use
    same: bool


@dataclass(frozen=True, eq=False, repr=False)
class Senses:
    """Pairs of uses of a word, and whether people found that they mean the same."""

    name: str
    train: list[SensePair]
    test: list[SensePair]


DataSet = Pairs | Analogies | Tagging | Texts | Senses
