"""Training the language model, a batch at a time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from firth.errors import FirthError
from firth.methods.base import Job, Run, require_memory
from firth.methods.elmo import devices
from firth.methods.elmo.architecture import Architecture
from firth.methods.elmo.characters import spell
from firth.methods.elmo.checkpoint import Checkpoint, Position
from firth.methods.elmo.data import PUNCTUATION, TrainingData, read_whole
from firth.methods.elmo.descent import Descent
from firth.methods.elmo.model import ContextualModel
from firth.methods.elmo.network import Network
from firth.methods.elmo.options import ELMo
from firth.methods.elmo.packing import FIRST_WORD, Spans, pack
from firth.methods.elmo.softmax import Sampler, Softmax, perplexity, token_vectors

_TOKENS_BY_DEFAULT = 16e6
_WARM_UP = 0.02  # of the run
_SECONDS_BETWEEN_CHECKPOINTS = 300


class LanguageLearner:
    unit = "words"

    def __init__(self, options: ELMo, source: Any, run: Run) -> None:
        self.options, self.run = options, run
        self.device = devices.device_named(options.device)
        self.dtype = devices.precision_on(self.device, options.precision)
        run.cleanup.enter_context(devices.threads(run.threads))
        start = None if options.start_from is None else ContextualModel.load(options.start_from)
        tokenizer = start.tokenizer if start and start.tokenizer else PUNCTUATION
        corpus = read_whole(source, tokenizer, options.memory, run)
        self.data = data = TrainingData.of(corpus, options)
        run.progress.note(
            f"Read {corpus.tokens_read:,} tokens, {len(corpus.words):,} distinct; "
            f"predicting {len(data.vocabulary):,}"
        )
        self.work_per_epoch = work = int(data.train.lengths.sum())
        self.epochs = options.epochs or int(np.clip(round(_TOKENS_BY_DEFAULT / work), 1, 10))
        # A short run needs its steps more than it needs them to be efficient.
        self.batch_size = options.batch_size or int(np.clip(self.epochs * work // 4000, 256, 2048))
        shape = start.network.shape if start else options.architecture
        self.spellings = spell(corpus.words, shape.max_characters)
        self._require_memory(shape)
        self.network = start.network if start else Network(shape)
        self.softmax = Softmax.unigram(data.vocabulary, data.counts, shape.projection)
        if not start:
            generator = run.generator(0)
            sample = self.spellings[generator.choice(corpus.ids, 1000) + FIRST_WORD]
            self.network.initialize(int(generator.integers(2**63)), sample)
        elif start.softmax:
            self.softmax.inherit(start.softmax)
        self.classes = self.softmax.classes(corpus.words)  # type: ignore[arg-type]
        self.sampler = Sampler(data.counts, options.negatives)
        suitable = float(np.clip(1.5 / shape.cells, 4e-3, 1e-2)) / (4 if start else 1)
        self.rate = options.learning_rate or suitable
        self.network.to(self.device)
        self.softmax.to(self.device)
        self.descent = Descent(self.network, self.softmax, self.rate, self.dtype)
        self.dropping = torch.Generator(self.device)
        self.position = Position()
        self.checkpoint = None
        if options.checkpoint is not None:
            self.checkpoint = Checkpoint(options, corpus, run.seed, self.descent.optimizers)
            if position := self.checkpoint.restore(self.vectors()):
                self.position = position
                run.progress.note(f"Going on from {options.checkpoint}")
        self.saved_at = time.monotonic()

    def _require_memory(self, shape: Architecture) -> None:
        with torch.device("meta"):
            weights = sum(weights.numel() for weights in Network(shape).parameters())
        weights += len(self.data.counts) * shape.projection
        negatives = min(self.options.negatives, len(self.data.counts))
        tokens = min(self.batch_size + self.options.max_length, self.work_per_epoch)
        values = tokens * (24 * shape.layers * shape.cells + 8 * negatives + 8 * shape.features)
        size = 4 * (4 * weights + values if self.device.type == "cpu" else weights)
        require_memory(size, "this ELMo", "lower --size, --batch-size or --max-vocab")

    def rounds(self, epoch: int) -> Iterator[Sequence[Job]]:
        position = self.position
        batches = self.data.batches(self.batch_size, self.run.generator(1, epoch))
        if epoch == len(position.losses):
            position.losses.append(0.0)
        is_over = epoch < len(position.perplexities)
        first = len(batches) if is_over else position.batches
        if first:  # what a checkpoint has behind it counts as one job
            work = sum(int(batch.lengths.sum()) for batch in batches[:first])
            yield [Job(work, lambda *_: (position.losses[epoch], 2 * work))]
        for number, batch in enumerate(batches[first:], first):
            yield [Job(int(batch.lengths.sum()), partial(self._step, batch, epoch, number))]
            if time.monotonic() - self.saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                self._save()
        if not is_over:
            position.batches = 0
            position.perplexities.append(self._held_out_perplexity(epoch))
            self._save()

    def _step(
        self, spans: Spans, epoch: int, number: int, worker: int, done: float
    ) -> tuple[float, float]:
        generator = self.run.generator(2, epoch, number)
        self.dropping.manual_seed(int(generator.integers(2**63)))
        batch = pack(self.data.corpus.ids, spans)
        targets, sample = self.classes[batch.targets].ravel(), self.sampler.draw(generator)
        pace = min((done + len(targets) / (2 * self.epochs * self.work_per_epoch)) / _WARM_UP, 1)
        try:
            with devices.autocast(self.device, self.dtype):
                inputs = token_vectors(self.network, self.spellings, batch)
                top = self.network(inputs, batch.sizes, dropout=self._dropped)[-1]
                top = self._dropped(top).flatten(0, 1)
                loss = self.softmax.sampled_loss(top, targets, sample, self.sampler.chances)
            self.descent.step(loss / len(targets), pace * (1 - done))
        except torch.OutOfMemoryError as error:
            raise FirthError(f"{self.device} ran out of memory; lower --batch-size") from error
        self.position.batches += 1
        self.position.losses[epoch] += loss.item()
        return loss.item(), len(targets)

    def _dropped(self, values: Tensor) -> Tensor:
        kept = 1 - self.options.dropout
        if kept == 1:
            return values
        draws = torch.rand(values.shape, generator=self.dropping, device=values.device)
        return values * draws.lt_(kept).div_(kept).to(values.dtype)

    def _held_out_perplexity(self, epoch: int) -> float | None:
        ids, spans = self.data.corpus.ids, self.data.held_out
        if not len(spans.starts):
            return None
        value = perplexity(self.network, self.softmax, self.spellings, self.classes, ids, spans)
        if (epoch + 1) % -(-self.epochs // 20) == 0:
            self.run.progress.note(
                f"Epoch {epoch + 1}/{self.epochs}: held-out perplexity {value:,.1f}"
            )
        best = min(filter(None, self.position.perplexities), default=value)
        if epoch + 1 == self.epochs and value > 1.05 * best:
            self.run.progress.note(
                f"It was {best:,.1f} before, so the model is learning its corpus by heart; "
                "lower --epochs or raise --dropout"
            )
        return value

    def _save(self) -> None:
        if self.checkpoint and (model := self.vectors()).is_finite():
            self.checkpoint.save(model, self.position)
        self.saved_at = time.monotonic()

    def diverged(self, loss: float) -> bool:
        return bool(loss > 5 * np.log(len(self.data.counts)) + 20)

    def vectors(self) -> ContextualModel:
        settled = {
            "epochs": self.epochs,
            "batch_size": self.batch_size,
            "learning_rate": self.rate,
            "precision": str(self.dtype).removeprefix("torch."),
            "device": str(self.device),
        }
        info = {
            "method": self.options.name,
            "options": asdict(self.options) | settled,
            "tokens": self.data.corpus.tokens_read,
            "held_out_tokens": int(self.data.held_out.lengths.sum()),
            "perplexity": list(self.position.perplexities),
        }
        return ContextualModel(self.network, self.softmax, self.data.corpus.tokenizer, info)
