"""tileloupe info"""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import DecodeLimit, limits_from


def info(
    file: Annotated[
        Path, typer.Argument(help="An image, which may be a Zarr or a folder of DICOM.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON only.")] = False,
    decode_limit: DecodeLimit = None,
) -> None:
    """Describe a file."""
    from tileloupe.tiles.description import as_text, facts_of, lines_of, printable
    from tileloupe.tiles.image import ImageFile

    with closing(ImageFile(file, limits_from(decode_limit=decode_limit))) as opened:
        kind, every = opened.contents.kind, list(map(facts_of, opened.contents.series))
        labels = list(map(str, opened.contents.labels))
    if as_json:
        print(json.dumps({"format": kind, **every[0], "series": every, "labels": labels}, indent=2))
        return
    print(printable(f"{file.name}: {kind}"))
    for number, facts in enumerate(every):
        if len(every) > 1:
            print(printable(f"series {number} {facts['name']}".rstrip()))
        print(*as_text(lines_of(facts)), sep="\n")
    for each in labels:
        print(printable(f"label image: {each}"))
