"""firth corpus: the size of a corpus, and how its vocabulary and pairs grow."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import Parameter

from firth.cli.flags import (
    ReadingFlags,
    Sources,
    TokenizerFlags,
    chosen,
    corpus_from_flags,
    flags_of,
)
from firth.cli.output import JsonFlag, print_json, print_table
from firth.corpus.growth import measure_growth
from firth.methods.base import Method
from firth.options import Options, inherited
from firth.training.run import RunOptions, started_run

_MIN_COUNTS = 1, 2, 5, 10, 100
_COMMONEST = 10


@dataclass(frozen=True, kw_only=True)
class GrowthOptions(Options):
    window: int = inherited(Method, "window", Method.window)
    min_count: int = inherited(Method, "min_count", 1)
    memory: int = inherited(Method, "memory", Method.memory)
    threads: int | None = inherited(RunOptions, "threads", None)


GrowthFlags: Any = flags_of(GrowthOptions, "Counting")


def command(
    sources: Sources,
    /,
    *,
    quiet: Annotated[bool, Parameter(help="Show no progress.")] = False,
    json: JsonFlag = False,
    options: GrowthFlags = None,
    tokenizer: TokenizerFlags = None,
    reading: ReadingFlags = None,
) -> None:
    """Show a corpus' words and vocabulary, and how vocabulary and pairs grow with its length."""
    settings = chosen(GrowthOptions, options)
    with started_run(settings.threads, RunOptions.seed, not quiet, None) as run:
        run.progress.stage("Reading", unit="words")
        corpus = corpus_from_flags(sources, tokenizer, reading).encode(
            min_count=settings.min_count, memory=settings.memory, on_progress=run.progress.update
        )
        run.progress.stage("Counting", 2 * len(corpus.ids), "words")
        growth = measure_growth(
            corpus,
            window=settings.window,
            threads=run.threads,
            memory=settings.memory,
            on_progress=run.progress.update,
        )
    least = sorted({max(count, settings.min_count) for count in _MIN_COUNTS})
    sizes = {count: int((corpus.counts >= count).sum()) for count in least}
    commonest = list(zip(corpus.words[:_COMMONEST], corpus.counts.tolist(), strict=False))
    summary = {
        "words": corpus.tokens_read,
        "distinct_words": corpus.distinct_read,
        "lines": len(corpus.ids) - growth.tokens[-1],
        "pairs": growth.pairs[-1],
        "pairs_per_word": growth.pairs_per_word,
        "vocabulary_exponent": growth.vocabulary_exponent,
        "pairs_exponent": growth.pairs_exponent,
    }
    if json:
        details = {"vocabulary_by_min_count": sizes, "commonest": commonest}
        print_json(summary | details | {"growth": asdict(growth)})
        return
    lines = [(name.replace("_", " "), _shown(value)) for name, value in summary.items()]
    lines += [(f"vocabulary, min count {count}", _shown(size)) for count, size in sizes.items()]
    print_table([], [*lines, ("commonest", " ".join(str(word) for word, _ in commonest))])
    print()
    points = zip(growth.tokens, growth.vocabulary, growth.pairs, strict=True)
    print_table(
        ["words", "vocabulary", f"pairs within {growth.window}", "pairs per word"],
        [(*map(_shown, point), point[2] / point[1]) for point in points],
        digits=1,
    )


def _shown(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"
