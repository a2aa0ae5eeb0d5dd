"""The flags with which any command opens a model, and those that searches share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from firth.cli.output import print_json, print_table
from firth.corpus import Key
from firth.errors import FirthError
from firth.formats.loading import LoadFormat, load, require_static
from firth.formats.wordlists import read_words
from firth.vectors import Vectors
from firth.vectors.search import Answers

Model = Annotated[Path, Parameter(help="A firth model, or another tool's file of vectors.")]
TopnFlag = Annotated[int, Parameter(name=["--topn", "-n"], help="How many answers to give.")]
CandidatesFlag = Annotated[
    Path | None, Parameter(help="Answer only with the words in this file, one on each line.")
]
RestrictFlag = Annotated[
    int | None, Parameter(help="Answer only with this many of the commonest words.")
]


@dataclass(kw_only=True)
class Opening:
    input_format: Annotated[
        LoadFormat | None, Parameter(help="The file's format, where its content misleads.")
    ] = None
    limit: Annotated[int | None, Parameter(help="Read only this many first rows.")] = None
    only: Annotated[
        Path | None, Parameter(help="Read only the words in this file, one on each line.")
    ] = None
    vocab: Annotated[
        Path | None, Parameter(help="The list of words for glove-binary and npy files.")
    ] = None
    mix: Annotated[
        float | None, Parameter(help="Use the vectors MIX * word + (1 - MIX) * context.")
    ] = None


OpeningFlags = Annotated[Opening | None, Parameter(name="*", group="Opening the model")]


def open_model(path: Path, flags: Opening | None) -> Vectors:
    require_static(path)
    return open_any_model(path, flags)


def open_any_model(path: Path, flags: Opening | None) -> Vectors | Any:
    """Vectors, or an ELMo model."""
    flags = flags or Opening()
    words = read_words(flags.only) if flags.only else None
    vectors = load(
        path, format=flags.input_format, limit=flags.limit, words=words, vocab=flags.vocab
    )
    if flags.mix is not None and not isinstance(vectors, Vectors):
        raise FirthError(f"{path} is an ELMo model, with no context vectors; leave out --mix")
    return vectors if flags.mix is None else vectors.with_mix(flags.mix)


def keys_in(vectors: Vectors, path: Path | None) -> list[Key] | None:
    return list(map(vectors.key_from_text, read_words(path))) if path else None


def as_records(answers: Answers) -> list[dict[str, Any]]:
    return [{"word": word, "score": round(score, 6)} for word, score in answers]


def print_answers(answers: Answers, *, json: bool) -> None:
    if json:
        print_json(as_records(answers))
    else:
        print_table((), answers)
