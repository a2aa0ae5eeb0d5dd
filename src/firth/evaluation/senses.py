"""Word in context (WiC): does a word mean the same in two sentences?"""

import re
from pathlib import Path

import numpy as np

from firth.errors import FirthError
from firth.evaluation import probes
from firth.evaluation.outcomes import Ratio
from firth.evaluation.rows import Row, bad_row, read_lines
from firth.evaluation.sets import SensePair, Senses, Use
from firth.evaluation.spellings import Spellings
from firth.vectors.matrices import Floats, unit

_PAIRS_AT_ONCE = 2000


def read_sense_pairs(data: Path, gold: Path, encoding: str = "utf-8") -> list[SensePair]:
    """WiC's two files: word, tag, "i-j" and two sentences between tabs; and T or F for each."""
    rows, answers = (
        [
            Row(at, line.strip().split("\t"))
            for at, line in enumerate(read_lines(path, encoding), 1)
            if line.strip()
        ]
        for path in (data, gold)
    )
    if len(rows) != len(answers) or not rows:
        raise FirthError(
            f"{data} has {len(rows):,} pairs and {gold} has {len(answers):,} answers; "
            "get whole copies of both"
        )
    pairs = []
    for row, answer in zip(rows, answers, strict=True):
        places = re.fullmatch(r"(\d+)-(\d+)", row.cells[2].strip()) if len(row.cells) == 5 else None
        uses = [Use(row.cells[n + 2].split(), int(places[n])) for n in (1, 2)] if places else []
        if not uses or any(use.place >= len(use.tokens) for use in uses):
            raise bad_row(data, row, "a word, a tag, its places as i-j, and two sentences")
        if (label := "".join(answer.cells).upper()) not in ("T", "F"):
            raise bad_row(gold, answer, "T or F")
        pairs.append(SensePair(uses[0], uses[1], label == "T"))
    return pairs


def same_sense(model: probes.Embedder, data: Senses, spellings: Spellings | None) -> Ratio:
    """The accuracy of a probe that sees, for each layer, the cosine of the word's two vectors.

    Static vectors differ only where the word's form does, so they stay near 50.
    """
    train, test = (_cosines(model, part, spellings) for part in (data.train, data.test))
    predicted = probes.predict(data.name, train, [str(pair.same) for pair in data.train], test)
    right = predicted == [str(pair.same) for pair in data.test]
    return probes.ratio("senses", "accuracy", [(int(one), 1) for one in right], test)


def _cosines(model: probes.Embedder, pairs: list[SensePair], spellings: Spellings | None) -> Floats:
    parts = []
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        uses = [
            use
            for pair in pairs[start : start + _PAIRS_AT_ONCE]
            for use in (pair.first, pair.second)
        ]
        embedded = model.embed_tokens(probes.respelled([use.tokens for use in uses], spellings))
        units = [unit(layers[:, use.place]) for layers, use in zip(embedded, uses, strict=True)]
        parts.append((np.stack(units[::2]) * np.stack(units[1::2])).sum(axis=2))
    return np.concatenate(parts).round(5)  # the probe would magnify mere rounding noise
