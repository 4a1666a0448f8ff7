"""Read images of our own making, cut off or with a bit flipped.

python -m tests.spoiling FOLDER tif|other|instrument ROUNDS [NAME]...
"""

import contextlib
import faulthandler
import io
import random
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import tileloupe
from tests.support import noise
from tests.tiles.format_files import FORMAT_NAMES, write_format

PIXELS = noise(70, 90) // 32 * 32
_HEADER_BYTES, _MOST_SECONDS = 400, 10


def tiffs(folder):
    stack = np.moveaxis(PIXELS, 2, 0)
    for name, pixels, options in (
        ("plain", PIXELS, {}),
        ("tiled", PIXELS, {"tile": (32, 32), "compression": "zlib", "predictor": True}),
        ("big", PIXELS.astype("f4"), {"bigtiff": True, "rowsperstrip": 9, "photometric": "rgb"}),
        ("ome", stack, {"ome": True, "metadata": {"axes": "CYX"}}),
        ("imagej", stack, {"imagej": True, "metadata": {"axes": "ZYX"}}),
    ):
        tifffile.imwrite(folder / f"{name}.tif", pixels, **options)


def others(folder):
    for suffix in ("png", "jpg", "gif", "webp", "bmp", "ppm"):
        Image.fromarray(PIXELS).save(folder / f"a.{suffix}")
    np.save(folder / "a.npy", PIXELS)
    from tileloupe.cli import main

    with contextlib.redirect_stderr(io.StringIO()):
        main(["run", str(folder / "a.npy"), "-o", str(folder / "a.exr"), "--dtype", "float16"])


def instruments(folder):
    stack = np.moveaxis(PIXELS[:64, :80], 2, 0).astype("u2", order="C") * 16
    for name in FORMAT_NAMES:
        write_format(folder, name, stack)


def spoilt(content, chance):
    if chance.random() < 0.2:
        return content[: chance.randrange(len(content))]
    # Headers are where a bit does most harm, and a TIFF may have them at either end.
    reach = chance.choice((_HEADER_BYTES, _HEADER_BYTES, len(content)))
    place = chance.randrange(min(reach, len(content))) * chance.choice((1, 1, -1))
    changed = bytearray(content)
    changed[place] ^= 1 << chance.randrange(8)
    return bytes(changed)


def outcome(path):
    try:
        with tileloupe.open(path) as image:
            size = min(image.width, 300), min(image.height, 300)
            for frame in {0, image.frames - 1}:
                assert image.read(0, 0, *size, frame=frame).shape == (*size[::-1], image.channels)
    except tileloupe.TileloupeError as error:
        assert path.name in str(error), error  # noqa: PT017
        return "refused"
    return "opened"


def spoil_and_read(image, chance):
    """Of a folder, one file is spoilt."""
    path = chance.choice(sorted(filter(Path.is_file, image.rglob("*"))) or [image])
    content = path.read_bytes()
    path.write_bytes(spoilt(content, chance))
    faulthandler.dump_traceback_later(_MOST_SECONDS, exit=True)
    print(outcome(image))
    path.write_bytes(content)


if __name__ == "__main__":
    folder, kind, rounds, *names = sys.argv[1:]
    {"tif": tiffs, "other": others, "instrument": instruments}[kind](Path(folder))
    for image in sorted(Path(folder).iterdir()):
        # Its cautions are the only warnings that name it.
        warnings.filterwarnings("ignore", f".*{re.escape(str(image))}", UserWarning)
        for number in range(int(rounds) if image.name in names or not names else 0):
            print(image.name, number, end=" ", flush=True)
            spoil_and_read(image, random.Random(f"{image.name} {number}"))
