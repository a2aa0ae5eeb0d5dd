"""The decorators that compile kernels and keep their machine code between runs."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core import caching
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDER = Path(__file__).parent
_SIBLING_IMPORT = re.compile(rb"^from firth\.kernels(?:\.| import )(\w+)", re.MULTILINE)
# NaN and infinity stay meaningful, or divergence could not be seen.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
# Without the runtime there is no reference counting, and no allocation: callers bring buffers.
_FLAGS = {"error_model": "numpy", "fastmath": _FAST_MATH, "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and cannot allocate."""
    dispatcher = njit(nogil=True, **_FLAGS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def helper(function: Function) -> Function:
    """Compile a function that only kernels and other helpers call, and inline it there."""
    return cast(Function, njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)(function))


@cache
def _source_digest(path: Path) -> bytes:
    """Changes with the file and with any kernel module that it imports, however indirectly."""
    source = path.read_bytes()
    imported = [_FOLDER / f"{name.decode()}.py" for name in _SIBLING_IMPORT.findall(source)]
    return hashlib.sha256(b"".join([source, *map(_source_digest, imported)])).digest()


@cache
def _announce_compilation() -> None:
    logging.getLogger("firth").info("Compiling kernels for this processor; this happens once.")


class _KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's own cache watches only a function's file, so an edited helper would go unseen."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            cache_path=self.cache_path,
            filename_base=self._impl.filename_base,
            source_stamp=_source_digest(Path(function.__code__.co_filename)),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, a third of a second that kernels don't need.
        compiled = None
        with suppress(OSError):
            compiled = self._load_overload(signature, context)
        if compiled is None:
            _announce_compilation()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs the next start, not this run
            super().save_overload(signature, compiled)
