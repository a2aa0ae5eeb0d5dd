"""The one protocol behind every quality figure in the benchmarks.

    python benchmarks/scores.py MODEL...

Similarity is the mean Spearman correlation on SimLex, MTurk, WordSim and MEN. Analogy is 3CosAdd
accuracy on the Google set among the first 30,000 words. Items with an unknown word are skipped.
The sets come from FIRTH_DATA, or are downloaded.
"""

import sys

import firth

SETS = ["simlex", "mturk", "wordsim", "men", "google"]


def scores(model) -> tuple[float, float]:
    """(similarity, analogy) of `firth.Vectors`, or of any path that `firth.load` opens."""
    vectors = model if isinstance(model, firth.Vectors) else firth.load(model)
    result = firth.evaluate(vectors, SETS, case="lower", analogy_words=30_000, resamples=0)
    return result.similarity, result.analogy


if __name__ == "__main__":
    for path in sys.argv[1:]:
        print("{}: similarity {:.1f}, analogy {:.1f}".format(path, *scores(path)))
