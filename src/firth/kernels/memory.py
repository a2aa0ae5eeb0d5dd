"""Arrays laid out for the kernels: rows padded to cache lines, on huge pages where possible."""

import mmap
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from firth.kernels.jit import Array
from firth.kernels.simd import LINE

_HUGE_PAGE = 2**21


def padded(dim: int) -> int:
    """The stride of rows with `dim` values."""
    return -(-dim // LINE) * LINE


def aligned_zeros(size: int, dtype: DTypeLike = np.float32) -> Array:
    """A flat array that starts on a page boundary. Untouched pages cost nothing."""
    length = max(1, size * np.dtype(dtype).itemsize)
    if length >= _HUGE_PAGE:
        length += -length % _HUGE_PAGE  # Linux aligns only whole huge pages
    memory = mmap.mmap(-1, length, access=mmap.ACCESS_COPY)
    if length >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        with suppress(OSError):
            memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, dtype, size)
