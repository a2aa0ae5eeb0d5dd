"""Text to ids: speed, and memory at ten times the length and with very many distinct tokens.

python benchmarks/reading.py CORPUS
"""

import sys
import tempfile
from pathlib import Path

from harness import FIRTH, print_header, print_row, run, run_python

ENCODE = """
import sys, time, firth
firth.Corpus.from_texts(["kernels load before the clock starts"]).encode(min_count=1)
started = time.perf_counter()
firth.Corpus.from_files(sys.argv[2:]).encode(memory=int(sys.argv[1]))
print(time.perf_counter() - started)
"""
DISTINCT = 30_000_000


def encode(name, files, memory=1024):
    timing = run_python(ENCODE, memory, *files)
    seconds, megabytes = float(timing.output), sum(file.stat().st_size for file in files) / 1e6
    print_row(name, seconds, round(megabytes / seconds), round(timing.peak_mb))


def main(corpus, folder):
    print_header("Input", "Seconds", "MB/s", "Peak MB")
    encode("the corpus", [corpus])
    encode("ten times over", [corpus] * 10)
    with (folder / "distinct.txt").open("w") as file:
        for start in range(0, DISTINCT, 20):
            print("the", *(f"id{number:x}" for number in range(start, start + 20)), file=file)
    for memory in 1024, 256:
        encode(f"{DISTINCT:,} distinct tokens, memory={memory}", [folder / "distinct.txt"], memory)
    with corpus.open(encoding="utf-8") as text:
        (folder / "page.txt").write_text(text.read(3000), encoding="utf-8")
    for name, files in (
        ("one page", [folder / "page.txt"]),
        ("ten times over, 1 epoch", [corpus] * 10),
    ):
        epochs = ["--epochs=1"] if len(files) > 1 else []
        timing = run([*FIRTH, "train", *files, "-o", folder / "model", "--overwrite", *epochs])
        print_row(f"firth train, {name}", timing.seconds, "-", round(timing.peak_mb))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        main(Path(sys.argv[1]), Path(scratch))
