"""The best answers to many analogies that share their words."""

import numpy as np

from firth.kernels.analogy_rules import analogy_score
from firth.kernels.jit import Array, helper, kernel

_score = helper(analogy_score)
_RUN = 256


@kernel
def improve_answers(
    cosines: Array,
    rows: Array,
    questions: Array,
    exclude: Array,
    multiply: bool,
    best_rows: Array,
    best_scores: Array,
) -> None:
    """Enter the candidates `rows` into each question's falling list of best answers.

    `cosines` has a line for each word that `questions` refer to, and a column for each of `rows`.
    """
    last = best_rows.shape[1] - 1
    for question in range(len(questions)):
        for start in range(0, len(rows), _RUN):
            a = cosines[questions[question, 0]][start : start + _RUN]
            b = cosines[questions[question, 1]][start : start + _RUN]
            c = cosines[questions[question, 2]][start : start + _RUN]
            if not _any_above(a, b, c, multiply, best_scores[question, last]):
                continue
            for column in range(len(a)):
                score = _score(a[column], b[column], c[column], multiply)
                if score > best_scores[question, last]:
                    row = rows[start + column]
                    if not _holds(exclude[question], row):
                        _insert(best_rows[question], best_scores[question], row, score)


@helper
def _any_above(a: Array, b: Array, c: Array, multiply: bool, floor: float) -> bool:
    above = np.int32(0)  # without an early exit the loop is vectorised
    for column in range(len(a)):
        above = np.int32(above | (_score(a[column], b[column], c[column], multiply) > floor))
    return bool(above)


@helper
def _holds(rows: Array, row: int) -> bool:
    found = False
    for place in range(len(rows)):
        found |= rows[place] == row
    return found


@helper
def _insert(rows: Array, scores: Array, row: int, score: float) -> None:
    place = len(rows) - 1
    while place > 0 and scores[place - 1] < score:
        rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    rows[place], scores[place] = row, score
