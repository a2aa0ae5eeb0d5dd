"""The words of a model, and the row of each."""

import difflib
import json
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

from firth.corpus import Key

_SCANS_BEFORE_INDEXING = 16


class KeyTable:
    """Keys from a list, or from their saved form: a JSON array with one key a line.

    The first few look-ups scan the saved form, which is far quicker than parsing and indexing it.
    """

    def __init__(self, keys: Iterable[Key] | bytes) -> None:
        self._saved = keys if isinstance(keys, bytes) else None
        self._scans_left = _SCANS_BEFORE_INDEXING if isinstance(keys, bytes) else 0
        if not isinstance(keys, bytes):
            self.keys = list(keys)

    @cached_property
    def keys(self) -> list[Key]:
        return list(json.loads(self.to_bytes()))

    @cached_property
    def index(self) -> dict[Key, int]:
        self._scans_left = 0
        return dict(zip(self.keys, range(len(self.keys)), strict=True))

    @cached_property
    def size(self) -> int:
        return len(self.keys) if self._saved is None else self._saved.count(b"\n") - 1

    def to_bytes(self) -> bytes:
        return self._saved or b"[\n%s\n]" % _encoded(self.keys)[1:-1]

    def find(self, key: object) -> int | None:
        """The row of exactly this key."""
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            return None
        key = key if isinstance(key, str) else int(key)
        if self._saved is None or self._scans_left <= 0:
            return self.index.get(key)
        self._scans_left -= 1
        line = b"\n" + _encoded(key)
        at = self._saved.find(line + b",\n")
        if at >= 0:
            return self._saved.count(b"\n", 0, at)
        return self.size - 1 if self._saved.endswith(line + b"\n]") else None

    def near_spellings(self, word: str) -> list[str]:
        letters = set(word)
        likely = [
            key
            for key in self.keys[:200_000]
            if isinstance(key, str)
            and abs(len(key) - len(word)) <= 2
            and len(letters.symmetric_difference(key)) <= 3
        ]
        return difflib.get_close_matches(word, likely, n=3, cutoff=0.7)


def _encoded(value: object) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",\n", ":"))
    return text.encode("utf-8", "surrogatepass")
