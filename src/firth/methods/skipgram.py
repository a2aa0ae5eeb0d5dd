from dataclasses import dataclass
from typing import ClassVar

from firth.methods.predictive import PredictiveMethod


@dataclass(frozen=True, kw_only=True)
class SkipGram(PredictiveMethod):
    """Skip-gram: each word's vector predicts every word in its window.

    Mikolov et al. 2013; `firth.methods.predictive` gives the loss of a pair.
    """

    name: ClassVar[str] = "skipgram"
