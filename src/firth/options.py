"""How an option is declared and checked. Flags, help and TOML keys come from the declaration."""

import math
import operator
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from firth.errors import FirthError

_BOUNDS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le}
_KINDS = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a finite number"),
    str: (str, "text"),
}


def option(
    default: Any,
    help: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
) -> Any:
    """Declare a field of an `Options` dataclass."""
    bounds = {"at_least": at_least, "above": above, "at_most": at_most}
    return field(default=default, metadata={"help": help, **bounds})


def inherited(base: type["Options"], name: str, default: Any, note: str = "") -> Any:
    """Declare an option of `base` again, with another default and perhaps a note on it."""
    metadata = base.__dataclass_fields__[name].metadata
    return field(
        default=default, metadata={**metadata, "help": f"{metadata['help']} {note}".strip()}
    )


@dataclass(frozen=True, kw_only=True)
class Options:
    """Frozen settings, whose types and ranges are checked when they are made."""

    def __post_init__(self) -> None:
        types = get_type_hints(type(self))
        for declared in fields(self):
            value = _checked(declared, types[declared.name], getattr(self, declared.name))
            object.__setattr__(self, declared.name, value)


def _checked(declared: Field[Any], kind: Any, value: Any) -> Any:
    def refusal(expected: str) -> FirthError:
        return FirthError(f"{declared.name} must be {expected}, not {value!r}")

    if NoneType in get_args(kind):
        if value is None:
            return None
        kind = get_args(kind)[0]
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            raise refusal("one of " + ", ".join(get_args(kind)))
        return value
    accepted, description = _KINDS[kind]
    if not isinstance(value, accepted) or (isinstance(value, bool) and kind is not bool):
        raise refusal(description)
    value = kind(value)  # a NumPy scalar would not go into a JSON manifest
    if kind is float and not math.isfinite(value):
        raise refusal(description)
    for name, holds in _BOUNDS.items():
        bound = declared.metadata[name]
        if bound is not None and not holds(value, bound):
            raise refusal(f"{name.replace('_', ' ')} {bound:,}")
    return value
