import numpy as np
import pytest


@pytest.fixture
def folder(tmp_path):
    """A corpus of three topics, and a set that rates words of one topic as alike."""
    generator = np.random.default_rng(0)
    topics = [[f"{topic}{number}" for number in range(100)] for topic in "abc"]
    lines = [" ".join(generator.choice(topics[line % 3], 10)) for line in range(900)]
    lines += ["man woman men women boy girl boys girls tiger cat king queen father apple"] * 5
    (tmp_path / "text.txt").write_text("\n".join(lines))
    pairs = [f"a{n},{topic}{n + 1},{9 if topic == 'a' else 1}" for n in range(20) for topic in "ab"]
    (tmp_path / "pairs.csv").write_text("\n".join(pairs))
    return tmp_path
