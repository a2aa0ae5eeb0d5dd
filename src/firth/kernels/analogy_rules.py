"""How a candidate answers a : b = c : ?, given its cosines with the three words.

Plain Python, for arrays as for numbers; `analogies` also compiles it.
"""

from typing import Any

import numpy as np

_ONE, _HALF, _EPSILON = np.float32(1), np.float32(0.5), np.float32(2e-6)


def analogy_score(a: Any, b: Any, c: Any, multiply: bool) -> Any:
    """3CosAdd, or 3CosMul over cosines moved to [0, 1] with gensim's epsilon of 1e-6."""
    if multiply:
        return _HALF * (_ONE + b) * (_ONE + c) / (_ONE + a + _EPSILON)
    return b - a + c
