"""Texts as the model's words. Each distinct piece between spaces is tokenised only once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from firth.corpus import Key, Tokenizer
from firth.corpus.joining import PhraseTokenizer
from firth.corpus.tokenizer import split_tokens
from firth.errors import FirthError
from firth.vectors.lookup import Lookup
from firth.vectors.matrices import Floats, Rows

Text = str | Sequence[Key]

_BATCH_PIECES = 2**22
_BATCH_TEXTS = 2**17
_CASED_WORDS = Tokenizer(keep_case=True)


class Batch(NamedTuple):
    """Text i has the words tokens[starts[i]:starts[i + 1]]; words without a vector are gone."""

    tokens: Rows  # places in `rows` and `table`
    starts: Rows
    rows: Rows  # in the model; -1 for an unseen word
    table: Floats


def batches(vectors: Lookup, texts: Iterable[Text]) -> Iterator[Batch]:
    """Strings are tokenised as the model's corpus was; lists of tokens are looked up."""
    if isinstance(texts, str | bytes):
        raise FirthError("pass a list of texts; for one text, write [text]")
    numbered = enumerate(texts, 1)
    while True:
        lengths: list[int] = []
        numbers: defaultdict[Any, int] = defaultdict(count().__next__)
        split = chain.from_iterable(_split(numbered, lengths))
        pieces = np.fromiter(map(numbers.__getitem__, split), np.intp)
        if not lengths:
            return
        yield _looked_up(vectors, list(numbers), pieces, np.cumsum([0, *lengths]))


def _split(numbered: Iterator[tuple[int, Any]], lengths: list[int]) -> Iterator[Sequence[Any]]:
    """One batch of texts. Pieces of strings are bytes, which tells them from given tokens."""
    total = 0
    for number, text in numbered:
        if isinstance(text, str):
            text = text.encode("utf-8", "surrogatepass").split()
        elif not isinstance(text, list | tuple | np.ndarray):
            raise FirthError(
                f"text {number:,} is {text!r:.40}, not a string or a list of tokens; "
                'replace missing texts by ""'
            )
        lengths.append(len(text))
        yield text
        total += len(text)
        if total >= _BATCH_PIECES or len(lengths) >= _BATCH_TEXTS:
            return


def _looked_up(vectors: Lookup, distinct: list[Any], pieces: Rows, starts: Rows) -> Batch:
    expansions = _tokenized(vectors, distinct)
    numbers: defaultdict[Key, int] = defaultdict(count().__next__)
    flat = np.fromiter(map(numbers.__getitem__, chain.from_iterable(expansions)), np.intp)
    sizes = np.fromiter(map(len, expansions), np.intp, len(expansions))
    words = list(numbers)
    if (sizes == 1).all():
        tokens = flat[pieces]
    else:
        lengths = sizes[pieces]
        ends = np.concatenate([[0], lengths.cumsum()])
        firsts = (sizes.cumsum() - sizes)[pieces]
        tokens = flat[np.repeat(firsts - ends[:-1], lengths) + np.arange(ends[-1])]
        starts = ends[starts]
    if isinstance(vectors.tokenizer, PhraseTokenizer):
        words, tokens, starts = vectors.tokenizer.join(words, tokens, starts)
    table, rows, known = vectors.gather_known(words)
    kept = np.flatnonzero(known[tokens])
    return Batch(tokens[kept], kept.searchsorted(starts), rows, table)


def _tokenized(vectors: Lookup, distinct: list[Any]) -> list[Sequence[Key]]:
    """The words of each piece of a string; a given token is one word, as a look-up spells it."""
    pieces = b"\n".join([piece for piece in distinct if type(piece) is bytes])
    lines = pieces.decode("utf-8", "surrogatepass")
    cut: Iterator[Sequence[Key]]
    if vectors.tokenizer:
        cut = map(split_tokens, vectors.tokenizer.rewrite(lines).split("\n"))
    else:
        cut = (_guessed(vectors, piece) for piece in lines.split("\n"))
    return [next(cut) if type(p) is bytes else (vectors.spelling(p),) for p in distinct]


def _guessed(vectors: Lookup, text: str) -> Sequence[Key]:
    # How another tool cut its text is unknown: take the most literal reading that it stores.
    if (key := vectors.key_from_text(text)) in vectors:
        return [key]
    words = (vectors.key_from_text(word) for word in _CASED_WORDS(text))
    return [w if w in vectors or str(w).lower() not in vectors else str(w).lower() for w in words]
