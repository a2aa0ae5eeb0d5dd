"""Time firth's evaluation beside gensim's, and check that they give the same scores.

    python benchmarks/evaluation.py VECTORS.bin

VECTORS.bin is a word2vec binary file. BATS comes from FIRTH_DATA, or is downloaded.
"""

import json
import sys

from harness import FIRTH, print_header, print_row, run, run_python

from firth.evaluation import named_sets

GENSIM = """
import json, sys, time
from gensim.models import KeyedVectors
vectors = KeyedVectors.load_word2vec_format(sys.argv[1], binary=True)
started = time.perf_counter()
accuracy = vectors.evaluate_word_analogies(sys.argv[2], restrict_vocab=len(vectors))[0]
seconds = time.perf_counter() - started
rho = vectors.evaluate_word_pairs(sys.argv[3], restrict_vocab=len(vectors))[1][0]
print(json.dumps([seconds, 100 * accuracy, 100 * rho]))
"""
# The first call in a process, so loading the compiled kernel is counted, as is the bootstrap.
OURS = """
import json, sys, time, firth
vectors = firth.load(sys.argv[1])
started = time.perf_counter()
accuracy = firth.evaluate(vectors, sys.argv[2]).analogy
seconds = time.perf_counter() - started
print(json.dumps([seconds, accuracy, firth.evaluate(vectors, "wordsim").similarity]))
"""


def main(path: str) -> None:
    google, wordsim = (named_sets()[name].locate()[1][0] for name in ("google", "wordsim"))
    run_python(OURS, path, "google")  # compiles the kernel, if this machine has not yet
    peer = run_python(GENSIM, path, google, wordsim)
    peer_seconds, *peer_scores = json.loads(peer.output)
    print_header("work", "seconds", "times gensim", "peak MB", "analogy", "WordSim-353")
    print_row("gensim: Google analogies", peer_seconds, 1.0, peer.peak_mb, *peer_scores)
    for name, title in (("google", "Google analogies"), ("bats", "BATS")):
        ours = run_python(OURS, path, name)
        seconds, *scores = json.loads(ours.output)
        ratio = peer_seconds / seconds if name == "google" else ""
        print_row(f"firth: {title}", seconds, ratio, ours.peak_mb, *scores)
    print_row("gensim: whole process", peer.seconds, 1.0, peer.peak_mb, *peer_scores)
    whole = run([*FIRTH, "evaluate", path, "--set", "google", "--set", "wordsim", "--json"])
    scores = [json.loads(whole.output)[name] for name in ("analogy", "similarity")]
    ratio = peer.seconds / whole.seconds
    print_row("firth evaluate: whole process", whole.seconds, ratio, whole.peak_mb, *scores)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
