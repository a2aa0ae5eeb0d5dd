import numpy as np
import pytest

import firth
from firth.evaluation import catalog


@pytest.fixture(autouse=True)
def no_outside_sets(monkeypatch, tmp_path_factory):
    """Only the shipped sets are at hand, and nothing is downloaded."""
    monkeypatch.setenv("FIRTH_DATA", str(tmp_path_factory.mktemp("data")))
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(catalog, "download_folder", lambda: cache)


@pytest.fixture
def outside_sets(shared, monkeypatch, no_outside_sets):
    monkeypatch.setenv("FIRTH_DATA", str(shared / "data" / "evaluation"))
    return shared / "data" / "evaluation"


@pytest.fixture(scope="session")
def english():
    """Noisy vectors for nine tenths of the shipped sets' words, in which many analogies hold."""
    generator = np.random.default_rng(0)
    google, wordsim = (catalog.named_sets()[name].read() for name in ("google", "wordsim"))
    table = {}
    for (a, b, c, d), section in zip(google.questions, google.categories, strict=True):
        offset = table.setdefault(":" + section, generator.normal(size=24))
        for first, second in ((a, b), (c, d)):
            start = table.setdefault(google.terms[first][0].lower(), generator.normal(size=24))
            if google.terms[second][0].lower() not in table:
                noise = generator.normal(size=24) * 0.7
                table[google.terms[second][0].lower()] = start + offset + noise
    for (first, second), rating in zip(wordsim.pairs, wordsim.ratings, strict=True):
        start = table.setdefault(first.lower(), generator.normal(size=24))
        table.setdefault(second.lower(), start * rating / 5 + generator.normal(size=24))
    words = [str(word) for word in generator.permutation(list(table))[: len(table) * 9 // 10]]
    return firth.Vectors(words, np.array([table[word] for word in words], np.float32))


@pytest.fixture
def write(tmp_path):
    def write(text, name="set.txt", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write
