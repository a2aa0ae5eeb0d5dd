"""Epochs, rounds and jobs, run on threads."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import asdict
from fractions import Fraction
from itertools import accumulate
from typing import TYPE_CHECKING, Any, overload

import firth
from firth.corpus import EncodedCorpus, as_corpus
from firth.corpus.cooccurrence import Cooccurrence
from firth.corpus.phrases import Phrases
from firth.errors import DivergenceError, FirthError
from firth.methods.base import AnyLearner, Job, Run, Trainable
from firth.training.run import RunOptions, started_run
from firth.vectors import Vectors
from firth.vectors.matrices import first_not_finite

if TYPE_CHECKING:
    from firth.methods.base import Method
    from firth.methods.elmo import ELMo
    from firth.methods.elmo.model import ContextualModel

_POLL_SECONDS = 0.1


@overload
def train(corpus: Any, method: "Method | None" = None, **run: Any) -> Vectors: ...
@overload
def train(corpus: Any, method: "ELMo", **run: Any) -> "ContextualModel": ...
def train(  # type: ignore[misc]
    corpus: Any,
    method: Trainable | None = None,
    *,
    phrases: Phrases | bool = False,
    threads: int | None = None,
    seed: int = RunOptions.seed,
    progress: bool | None = None,
    work_folder: str | os.PathLike[str] | None = None,
) -> Any:
    """Train vectors, by skip-gram unless `method` says otherwise.

    `corpus` is a path, `Path` objects, an iterable of token sequences, a `Corpus`, the result of
    its `encode` or, for the count-based methods, a `Cooccurrence`. `phrases` joins words that
    belong together (new_york). `progress` goes to standard error: by default only in a terminal
    or notebook. `work_folder` takes the ids while the run lasts; the default is the user's cache.
    """
    method = firth.SkipGram() if method is None else method
    if not isinstance(method, Trainable):
        raise FirthError(f"the method must be an object such as firth.SkipGram(), not {method!r}")
    if phrases and isinstance(corpus, EncodedCorpus | Cooccurrence):
        raise FirthError("phrases are found while reading; use Corpus.with_phrases before that")
    corpus = as_corpus(corpus).with_phrases(phrases) if phrases else corpus
    started = time.perf_counter()
    with started_run(threads, seed, progress, work_folder) as run:
        learner = method.prepare(corpus, run)
        losses = _Loop(learner, run).run_epochs()
        vectors = learner.vectors()
    if isinstance(vectors, Vectors):
        is_finite = first_not_finite(vectors.matrix) is None
    else:
        is_finite = vectors.is_finite()
    if not is_finite:
        raise _divergence("by its end")
    vectors.info |= {
        "method": method.name,
        "options": asdict(method) | vectors.info.get("options", {}),
        "seed": run.seed,
        "threads": run.threads,
        "loss": losses,
        "seconds": round(time.perf_counter() - started, 2),
    }
    return vectors


def _divergence(when: str) -> FirthError:
    return DivergenceError(
        f"training diverged {when}, and nothing was saved; lower --learning-rate"
    )


class _Loop:
    def __init__(self, learner: AnyLearner, run: Run) -> None:
        self.learner, self.run = learner, run
        self.total_work = max(1, learner.epochs * learner.work_per_epoch)
        self.epoch = self.finished_work = 0
        # This epoch's sums are exact, so the order in which jobs finish cannot show in them.
        self.loss = self.examples = Fraction()
        self.lock = threading.Lock()
        self.stopping = False
        self.shown_at = 0.0

    def run_epochs(self) -> list[float | None]:
        """The mean loss of each epoch; None where subsampling left an epoch no example."""
        learner, losses = self.learner, list[float | None]()
        if learner.epochs:
            self.run.progress.stage("Training", self.total_work, learner.unit)
        with ThreadPoolExecutor(self.run.threads) as pool:
            try:
                for self.epoch in range(1, learner.epochs + 1):
                    self.loss = self.examples = Fraction()
                    for jobs in learner.rounds(self.epoch - 1):
                        self._run_round(pool, jobs)
                    losses.append(loss := self._checked_loss())
                    if loss is not None and self.epoch % -(-learner.epochs // 20) == 0:
                        self.run.progress.note(
                            f"Epoch {self.epoch}/{learner.epochs}: loss {loss:.4f}"
                        )
            finally:
                self.stopping = True
        if losses and all(loss is None for loss in losses):
            raise FirthError("subsampling left no pair of words to learn from; set --subsample 0")
        return losses

    def _run_round(self, pool: ThreadPoolExecutor, jobs: Sequence[Job]) -> None:
        before = accumulate((job.work for job in jobs), initial=self.finished_work)
        waiting = list(zip(jobs, before, strict=False))[::-1]
        # Two kinds of job stay on this thread. The first may compile, which Ctrl-C can stop only
        # here. A lone one may call PyTorch, which starts more threads for each that calls it.
        if waiting and (len(jobs) == 1 or not self.finished_work):
            self._work(0, [waiting.pop()].pop)
            self._show()
        workers = range(min(self.run.threads, len(waiting)))
        pending = {pool.submit(self._work, worker, waiting.pop) for worker in workers}
        while pending:
            finished, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            self._show()

    def _show(self) -> None:
        if time.monotonic() - self.shown_at >= _POLL_SECONDS:
            self.shown_at = time.monotonic()
            self.run.progress.update(self.finished_work, self._checked_loss())

    def _work(self, worker: int, take: Callable[[], tuple[Job, int]]) -> None:
        while not self.stopping:
            try:
                job, before = take()
            except IndexError:
                return
            loss, examples = job.run(worker, before / self.total_work)
            if not math.isfinite(loss):
                raise _divergence(f"in epoch {self.epoch}")
            with self.lock:
                self.finished_work += job.work
                self.loss += Fraction(float(loss))
                self.examples += Fraction(float(examples))

    def _checked_loss(self) -> float | None:
        with self.lock:
            mean = float(self.loss / self.examples) if self.examples else None
        if mean is not None and self.learner.diverged(mean):
            raise _divergence(f"in epoch {self.epoch}")
        return mean
