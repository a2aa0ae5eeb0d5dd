"""firth align"""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from firth.cli import opening
from firth.cli.output import JsonFlag, OverwriteFlag, print_json, print_table
from firth.errors import FirthError
from firth.formats.exporting import check_export
from firth.formats.wordlists import read_pairs
from firth.vectors.alignment import align


def command(
    source: Annotated[Path, Parameter(help="The model to rotate.")],
    target: Annotated[Path, Parameter(help="The model whose space it should share.")],
    /,
    *,
    anchors: Annotated[
        Path | None,
        Parameter(help="Words, or source and target word pairs, to fit; else all shared words."),
    ] = None,
    translate: Annotated[
        list[str] | None,
        Parameter(help="Show the target's nearest words to these instead.", consume_multiple=True),
    ] = None,
    topn: Annotated[
        int | None, Parameter(name=["--topn", "-n"], help="How many words; 20, or 5 translations.")
    ] = None,
    min_count: Annotated[int, Parameter(help="List only words this common in both models.")] = 50,
    output: Annotated[
        Path | None, Parameter(name=["--output", "-o"], help="Save the rotated source here.")
    ] = None,
    overwrite: OverwriteFlag = False,
    json: JsonFlag = False,
    flags: opening.OpeningFlags = None,
) -> None:
    """Rotate one model onto another, and list the words that moved most."""
    if output:
        check_export(output, "firth", overwrite=overwrite)
    first, second = (opening.open_model(path, flags) for path in (source, target))
    pairs = None
    if anchors:
        pairs = [(first.key_from_text(a), second.key_from_text(b)) for a, b in read_pairs(anchors)]
    aligned = align(first, second, pairs)
    summary = {"anchors": aligned.anchors, "skipped": aligned.skipped, "fit": aligned.fit}
    skipped = f" ({aligned.skipped:,} more lack a vector)" if aligned.skipped else ""
    print(f"{aligned.anchors:,} anchors{skipped}; mean cosine {aligned.fit:.3f}", file=sys.stderr)
    if output:
        aligned.vectors.save(output, overwrite=overwrite)
    if translate:
        found = aligned.translate(map(first.key_from_text, translate), 5 if topn is None else topn)
        answers = dict(zip(translate, found, strict=True))
        if json:
            records = {word: opening.as_records(near) for word, near in answers.items()}
            print_json(summary | {"translations": records})
        else:
            print_table((), [(word, *answer) for word in answers for answer in answers[word]])
        return
    try:
        moved = aligned.moved(20 if topn is None else topn, min_count=min_count)
    except FirthError as error:
        if not output:
            raise
        print(f"No words are listed: {error}", file=sys.stderr)  # two languages may share none
        moved = []
    if json:
        print_json(summary | {"moved": [shift._asdict() for shift in moved]})
    elif moved:
        rows = [(*shift[:2], *(" ".join(map(str, near)) for near in shift[2:])) for shift in moved]
        print_table(("word", "distance", f"in {source.name}", f"in {target.name}"), rows, 3)
