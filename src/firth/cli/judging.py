"""The arguments that the commands which score models share."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from firth.cli.flags import chosen, flags_of
from firth.cli.opening import Opening, open_any_model, open_model
from firth.errors import FirthError
from firth.evaluation import Protocol, read_set
from firth.evaluation.catalog import SetLike, sets_called

Models = Annotated[list[str], Parameter(name="MODEL", help="Saved models, or other tools' files.")]
Sets = Annotated[
    list[str] | None,
    Parameter(
        name="--set",
        help="A name or group from `firth datasets`, or your own file or folder. Repeatable.",
    ),
]
Download = Annotated[
    bool, Parameter(negative="--no-download", help="Fetch named sets that are not at hand.")
]
Encoding = Annotated[str, Parameter(help="The text encoding of your own sets.")]
Threads = Annotated[int | None, Parameter(help="Threads to use; the default is every usable core.")]
MaxRuns = Annotated[int | None, Parameter(help="Stop after this many new runs.")]
ProtocolFlags: Any = flags_of(Protocol, "Protocol")


def load_models(
    paths: list[str], opening: Opening | None, *, contextual: bool = False
) -> dict[str, Any]:
    if len(set(paths)) < len(paths):
        raise FirthError("a model is named twice; name each once")
    opened = open_any_model if contextual else open_model
    return {path: opened(Path(path), opening) for path in paths}


def chosen_sets(names: list[str] | None, encoding: str) -> list[SetLike]:
    return [
        name if sets_called(name) or encoding == "utf-8" else read_set(name, encoding=encoding)
        for name in names or ()
    ]


def chosen_protocol(flags: object) -> dict[str, Any]:
    return asdict(chosen(Protocol, flags))


def plots_if_installed() -> Any:
    """An experiment's tables are worth having without its pictures."""
    try:
        from firth import plots
    except FirthError as reason:
        print(f"firth: no pictures: {reason}", file=sys.stderr)
        return None
    return plots
