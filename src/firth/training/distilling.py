"""Static vectors from a contextual model."""

import os
from typing import TYPE_CHECKING, Any

from firth.errors import FirthError
from firth.methods.elmo.options import Distilling, require_extra
from firth.training.run import RunOptions, started_run
from firth.vectors import Vectors

if TYPE_CHECKING:
    from firth.methods.elmo.embedding import LayerChoice
    from firth.methods.elmo.model import ContextualModel


def distill(
    model: "ContextualModel",
    corpus: Any,
    layer: "LayerChoice" = -1,
    *,
    min_count: int = Distilling.min_count,
    max_vocab: int | None = None,
    memory: int = Distilling.memory,
    threads: int | None = None,
    progress: bool | None = None,
    work_folder: str | os.PathLike[str] | None = None,
) -> Vectors:
    """One vector a word: the mean of its vectors in context, over all its uses in a corpus.

    `layer` is as in `ContextualModel.embed`; the top one's neighbours go least by spelling.
    The other arguments are those of `train`.
    """
    require_extra()
    from firth.methods.elmo.averaging import average
    from firth.methods.elmo.model import ContextualModel

    if not isinstance(model, ContextualModel):
        raise FirthError(f"distilling needs an ELMo model, not {model!r:.60}")
    options = Distilling(min_count=min_count, max_vocab=max_vocab, memory=memory)
    with started_run(threads, RunOptions.seed, progress, work_folder) as run:
        return average(model, corpus, layer, options, run)
