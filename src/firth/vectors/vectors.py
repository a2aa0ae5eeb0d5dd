"""The one type of every method and file: its queries, texts, transforms and saving."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from firth.corpus import Key
from firth.errors import FirthError
from firth.vectors.matrices import Floats
from firth.vectors.measures import word_and_context
from firth.vectors.pooling import Pooler, Pooling
from firth.vectors.queries import Queries
from firth.vectors.texts import Text, token_vectors


class Vectors(Queries):
    """Words and their vectors. Transforms return new `Vectors` and leave these as they are."""

    def embed(
        self,
        texts: Iterable[Text],
        pooling: Pooling = "mean",
        *,
        fit_on: Iterable[Text] | None = None,
    ) -> Floats:
        """A row for each string or list of tokens; zeros for a text with no known word.

        TF-IDF and SIF take their statistics from the texts `fit_on`, or else from the model.
        """
        return Pooler.fit(self, pooling, fit_on).embed(self, texts)

    def embed_tokens(self, sentences: Iterable[Sequence[Key]]) -> list[Floats]:
        """An array of shape (1, tokens, dim) for each list of tokens; unknown tokens are zeros."""
        self.require_dense("embedding tokens")
        places: dict[Key, int] = {}
        numbered = []
        for sentence in sentences:
            if isinstance(sentence, str):
                raise FirthError("embed_tokens takes lists of tokens; split each string first")
            numbered.append([places.setdefault(token, len(places)) for token in sentence])
        table = token_vectors(self, list(places))[0]
        return [table[np.array(tokens, np.intp)][None] for tokens in numbered]

    def with_mix(self, mix: float) -> "Vectors":
        """The vectors mix * word + (1 - mix) * context."""
        if not 0 <= mix <= 1:
            raise FirthError(f"mix must be from 0 to 1, not {mix!r}")
        word, context = word_and_context(self, "another mix")
        mixed = word
        if mix != 1 and word is not context:
            mixed = np.subtract(word, context, dtype=np.float32)
            mixed *= mix
            mixed += context
        return Vectors(
            self.keys,
            mixed,
            counts=self.counts,
            tokenizer=self.tokenizer,
            subwords=self.subwords,
            parameters=self.parameters,
            info=self.info | {"mix": float(mix)},
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Save as a folder. `overwrite` replaces a firth model, and never anything else."""
        from firth.vectors.store import save_vectors

        save_vectors(self, path, overwrite=overwrite)
