"""GloVe (Pennington, Socher and Manning, 2014)."""

from dataclasses import dataclass
from typing import Any, ClassVar

from firth.methods.base import IterativeMethod, Learner, Run
from firth.methods.counting import CountMethod, require_rank
from firth.options import inherited, option


@dataclass(frozen=True, kw_only=True)
class Factorization(IterativeMethod, CountMethod):
    """A method that fits dot products to the entries of a matrix by least squares."""

    window: int = inherited(CountMethod, "window", CountMethod.window)
    subsample: float = inherited(CountMethod, "subsample", CountMethod.subsample)
    mix: float = inherited(IterativeMethod, "mix", 0.5)
    tied: bool = option(False, "Use one matrix for words and contexts.")


@dataclass(frozen=True, kw_only=True)
class GloVe(Factorization):
    """GloVe: fit dot products to the logarithms of co-occurrence counts.

    Over the pairs with a count x above zero, it minimises

        sum of  min(1, (x / x_max)^alpha) * (w . c + b + b' - ln x)^2.

    The loss is half the mean of those terms, as Stanford's program reports it.
    """

    name: ClassVar[str] = "glove"
    default_rates: ClassVar[dict[str, float]] = {"sgd": 0.1, "adagrad": 0.05, "adam": 2e-3}

    epochs: int = inherited(IterativeMethod, "epochs", 15)
    x_max: float = option(10.0, "The count from which a pair has full weight.", above=0)
    alpha: float = option(0.75, "The power that weighs pairs below x_max.", at_least=0)

    def prepare(self, source: Any, run: Run) -> Learner:
        from firth.methods.factorizer import Factorizer

        counts = self.count(source, run)
        require_rank(self.dim, counts)
        return Factorizer(self, counts, counts.rows, run, weighting=(self.alpha, self.x_max))
