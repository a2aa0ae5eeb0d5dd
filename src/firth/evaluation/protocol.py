"""The choices that a score depends on."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from firth.errors import FirthError
from firth.options import Options, option
from firth.vectors.measures import Measure
from firth.vectors.search import AnalogyMethod


@dataclass(frozen=True, kw_only=True)
class Protocol(Options):
    case: Literal["fold", "lower", "exact"] = option(
        "fold",
        "fold: letter case never matters, and the commonest spelling stands for a word. "
        "lower: look up the set's words in lower case. exact: look them up as written.",
    )
    subwords: bool = option(False, "Build vectors for unseen words from their character n-grams.")
    measure: Measure = option("cosine", "The similarity of a pair of words.")
    analogy: AnalogyMethod = option("add", "Answer analogies by 3CosAdd or by 3CosMul.")
    top: int = option(1, "An analogy is right if its answer is among this many.", at_least=1)
    rotations: bool = option(False, "Ask for each of the four words of an analogy in turn.")
    analogy_words: int | None = option(
        None, "Answer analogies among this many first words only.", at_least=1
    )
    raw_relations: bool = option(False, "Take relation vectors without normalising the words.")
    resamples: int = option(
        1000, "Bootstrap samples for intervals and tests; 0 for none.", at_least=0, at_most=100_000
    )
    seed: int = option(1, "The seed of the bootstrap.", at_least=0)

    @classmethod
    def of(cls, options: dict[str, Any]) -> "Protocol":
        names = [declared.name for declared in fields(cls)]
        for name in options.keys() - names:
            raise FirthError(f"evaluation has no option {name!r}; it has {', '.join(names)}")
        return cls(**options)

    def __str__(self) -> str:
        """The case policy, and whatever else is not the default."""
        return ", ".join(
            f"{declared.name}={getattr(self, declared.name)}"
            for declared in fields(self)
            if declared.name == "case" or getattr(self, declared.name) != declared.default
        )
