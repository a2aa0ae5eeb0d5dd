import numpy as np
import pytest

import firth

AWKWARD = ["</script>", "$x$", "<!--", "<b>bold</b>", "_a&amp;b", "$\\frac$", "ёж", "a\udce3"]


@pytest.fixture(scope="session")
def awkward():
    """Words that HTML, Plotly or matplotlib would take for markup."""
    return AWKWARD


@pytest.fixture(scope="session")
def model():
    """Three tight clusters of 40 words. The awkward words are in the first."""
    generator = np.random.default_rng(0)
    named = ["man", "woman", "king", "queen", "boy", "girl", "tiger", "cat", "book", "paper"]
    named += ["paris", "france", "rome", "italy", "한국"]
    words = [*AWKWARD, *named, *(f"word{n}" for n in range(120))][:120]
    word = np.repeat(np.eye(3, 16), 40, axis=0) + generator.normal(0, 0.05, (120, 16))
    sides = {"word": word.astype(np.float32), "context": np.float32(word[::-1] + 0.1)}
    counts, info = np.arange(120, 0, -1), {"loss": [3.0, 2.0, 1.5]}
    return firth.Vectors(words, word, counts=counts, parameters=sides, info=info)
