from typing import Annotated

from cyclopts import Parameter

from firth.cli.output import JsonFlag, print_json, print_table
from firth.errors import FirthError
from firth.evaluation.catalog import sets_called

_COLUMNS = ("name", "group", "task", "title", "authors", "license")


def command(
    names: Annotated[
        list[str] | None, Parameter(name="NAME", help="Sets or groups; the default is all.")
    ] = None,
    /,
    *,
    download: Annotated[bool, Parameter(help="Fetch those that are not at hand.")] = False,
    json: JsonFlag = False,
) -> None:
    """List the evaluation sets with their authors and licences, or download them."""
    for name in names or ():
        if not sets_called(name):
            raise FirthError(f"there is no set or group {name!r}; `firth datasets` lists them")
    entries = {entry.name: entry for name in names or ["all"] for entry in sets_called(name)}
    for entry in entries.values():
        if download and not entry.locate()[1]:
            entry.download()
    rows = [
        {column: getattr(entry, column) for column in _COLUMNS} | {"status": entry.locate()[0]}
        for entry in entries.values()
    ]
    if json:
        print_json(rows)
    else:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
