"""firth info"""

from firth.cli import opening
from firth.cli.output import JsonFlag, print_json, print_table
from firth.vectors import Vectors
from firth.vectors.description import describe


def command(
    model: opening.Model, /, *, json: JsonFlag = False, flags: opening.OpeningFlags = None
) -> None:
    """Show what a model holds and how it was made."""
    opened = opening.open_any_model(model, flags)
    facts = describe(opened) if isinstance(opened, Vectors) else opened.describe()
    if json:
        print_json(facts)
        return
    rows = []
    for name, value in facts.items():
        if isinstance(value, dict):
            rows += [
                (name, ""),
                *((f"  {n}", _shown(v)) for n, v in value.items() if v is not None),
            ]
        else:
            rows.append((name, _shown(value)))
    print_table((), [(name.replace("_", " "), value) for name, value in rows])


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " ".join(
            map(_shown, value if len(value) <= 10 else [*value[:5], "...", *value[-4:]])
        )
    if isinstance(value, float):
        return f"{value:.5g}"
    return f"{value:,}" if type(value) is int else str(value)
