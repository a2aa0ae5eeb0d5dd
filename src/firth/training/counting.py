"""Counting on its own, for counts that several runs will share."""

import os
from typing import Any

from firth.corpus.cooccurrence import Cooccurrence
from firth.errors import FirthError
from firth.methods.counting import CountMethod
from firth.training.run import RunOptions, started_run


def count(
    corpus: Any,
    method: CountMethod | None = None,
    *,
    threads: int | None = None,
    seed: int = RunOptions.seed,
    progress: bool | None = None,
    work_folder: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Cooccurrence:
    """Count co-occurrences as `method` would, or else by `options`.

    The options are window (10), weighting ("harmonic"), side ("both"), min_count (5), max_vocab,
    subsample (0), subsample_count and memory. The other arguments are those of `train`.
    """
    if method is None:
        known = CountMethod.__dataclass_fields__
        if unknown := [name for name in options if name not in known]:
            raise FirthError(f"{unknown[0]} is not an option of counting; see help(firth.count)")
        method = CountMethod(**options)
    elif not isinstance(method, CountMethod) or options:
        raise FirthError("give either a count-based method, such as firth.GloVe(), or options")
    with started_run(threads, seed, progress, work_folder) as run:
        return method.count(corpus, run)
