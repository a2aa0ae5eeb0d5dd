"""A sweep's TOML file, checked in full before anything is trained."""

import math
import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from firth.corpus import Corpus, Tokenizer
from firth.corpus.sources import Reading
from firth.errors import FirthError, file_errors
from firth.evaluation import Protocol, read_set
from firth.evaluation.catalog import DEFAULT_GROUP, SetLike, sets_called
from firth.methods import method_named
from firth.methods.base import Method
from firth.options import Options
from firth.training.run import RunOptions

MAX_RUNS = 100_000
_TABLES = ("options", "vary", "tokenizer", "reading", "protocol")
_KEYS = ("corpus", "method", "mode", "seeds", "sets", *_TABLES)
Made = TypeVar("Made", bound=Options)


class Setting(NamedTuple):
    values: dict[str, Any]  # of every varied option
    method: Method
    varies: list[str]  # the options on whose curves it lies


@dataclass(frozen=True)
class Plan:
    corpus: Corpus
    varied: list[str]
    settings: list[Setting]
    seeds: list[int]
    sets: list[SetLike]
    protocol: Protocol


def read_plan(given: str | os.PathLike[str] | Mapping[str, Any]) -> Plan:
    """Paths in a file are relative to that file."""
    if isinstance(given, Mapping):
        return _plan(given, Path())
    path = Path(given).expanduser()
    with file_errors("read", path):
        content = path.read_bytes()
    try:
        return _plan(tomllib.loads(content.decode("utf-8-sig")), path.parent)
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise FirthError(f"{path} is not TOML in UTF-8: {error}") from error
    except FirthError as error:
        raise FirthError(f"{path}: {error}") from error


def _plan(plan: Mapping[str, Any], home: Path) -> Plan:
    _require_known("a sweep", plan, _KEYS)
    options, vary, tokenizer, reading, protocol = (_table(plan, name) for name in _TABLES)
    if "corpus" not in plan:
        raise FirthError('name the text to train on, as corpus = "FILE"')
    corpus = plan["corpus"]
    if not isinstance(corpus, Corpus):
        corpus = Corpus.from_files(
            [_beside(home, source) for source in _listed(corpus)],
            tokenizer=_made(Tokenizer, tokenizer, "[tokenizer]"),
            **vars(_made(Reading, reading, "[reading]")),
        )
    seeds = [RunOptions(seed=seed).seed for seed in _listed(plan.get("seeds", 1))]
    vary = {name: _listed(values) for name, values in vary.items()}
    for name, values in (vary | {"seeds": seeds}).items():
        if not values or len(set(map(repr, values))) < len(values):
            raise FirthError(f"{name} must list one or more values, each once")
    base = {"method": plan.get("method", "skipgram"), **options}
    sets: list[SetLike] = [
        name
        if isinstance(name, str) and sets_called(name)
        else read_set(_beside(home, name), name=os.fspath(name))
        for name in _listed(plan.get("sets", DEFAULT_GROUP))
    ]
    settings = _settings(base, vary, plan.get("mode", "grid"), len(seeds))
    return Plan(corpus, list(vary), settings, seeds, sets, Protocol.of(protocol))


def _settings(
    base: dict[str, Any], vary: dict[str, list[Any]], mode: object, seeds: int
) -> list[Setting]:
    if mode not in ("grid", "one-at-a-time"):
        raise FirthError(f'mode must be "grid" or "one-at-a-time", not {mode!r}')
    runs = seeds * (math.prod if mode == "grid" else sum)(map(len, vary.values()))
    if runs > MAX_RUNS:
        raise FirthError(f"{runs:,} runs are past the limit of {MAX_RUNS:,}; vary fewer values")
    changes = [{name: value} for name, values in vary.items() for value in values]
    if mode == "grid" or not vary:
        changes = [dict(zip(vary, values, strict=True)) for values in product(*vary.values())]
    settings: dict[Method, Setting] = {}
    for change in changes:
        options = base | change
        name = str(options.pop("method"))
        method = _made(method_named(name), options, name)
        values = {key: name if key == "method" else getattr(method, key, None) for key in vary}
        settings.setdefault(method, Setting(values, method, [])).varies.extend(change)
    return list(settings.values())


def _table(plan: Mapping[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(table := plan.get(name, {}), Mapping):
        raise FirthError(f"{name} must be a table, written under [{name}]")
    return {key.replace("-", "_"): value for key, value in table.items()}


def _made(kind: type[Made], options: dict[str, Any], name: str) -> Made:
    _require_known(name, options, [declared.name for declared in fields(kind)])
    return kind(**options)


def _require_known(owner: str, given: Iterable[str], known: Iterable[str]) -> None:
    for name in sorted(set(given) - set(known)):
        raise FirthError(f"{owner} has no option {name!r}; it has {', '.join(known)}")


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _beside(home: Path, source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise FirthError(f"a corpus or set is a name in quotes, not {source!r:.60}")
    is_remote = isinstance(source, str) and "://" in source
    return os.fspath(source if is_remote else home / Path(source).expanduser())
