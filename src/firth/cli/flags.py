"""Flags made from the declarations of options."""

from dataclasses import field, fields, make_dataclass
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from firth.corpus import Corpus, Tokenizer
from firth.corpus.sources import Reading
from firth.options import Options, option_types

Chosen = TypeVar("Chosen", bound=Options)


def flags_of(options: type[Options], group: str, **renamed: str) -> Any:
    """The annotation of a parameter that gathers a flag for each option. Its default is None."""
    declarations = []
    for declared in fields(options):
        name = "--" + renamed.get(declared.name, declared.name).replace("_", "-")
        flag = Parameter(
            name=name,
            help=declared.metadata["help"],
            group=group,
            negative="--no" + name[1:] if declared.default is True else (),
            show_default=declared.default is not None and declared.default is not False,
        )
        annotation = Annotated[option_types(options)[declared.name], flag]  # type: ignore[valid-type,name-defined]
        declarations.append((declared.name, annotation, field(default=declared.default)))
    gathered = make_dataclass(f"{options.__name__}Flags", declarations, kw_only=True)
    return Annotated[gathered | None, Parameter(name="*")]


def chosen(options: type[Chosen], flags: object) -> Chosen:
    """The options that the gathered flags ask for."""
    return options(**vars(flags)) if flags else options()


Sources = Annotated[
    list[str],
    Parameter(name="CORPUS", help="Files, folders, patterns, URLs, or - for standard input."),
]
TokenizerFlags: Any = flags_of(Tokenizer, "Corpus", kind="tokenizer")
ReadingFlags: Any = flags_of(Reading, "Corpus")


def corpus_from_flags(sources: list[str], tokenizer: object, reading: object) -> Corpus:
    settings = vars(chosen(Reading, reading))
    return Corpus.from_files(sources, tokenizer=chosen(Tokenizer, tokenizer), **settings)
