"""The host memory and the time of `tileloupe run`, to project a long stack and to turn a slide.

python -m benchmarks.large_boundaries [project] [rotate] [--backend NAME] [--planes N] [--side N]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from scipy import ndimage

import tileloupe
from benchmarks.exporting import timed
from benchmarks.slides import write_sharing_tiles

PLANE_SIDE, DEGREES = 2048, 17
TARGET_GB = 1.5
_CHECKED_SIDE = 512


def run(what, source, text, backend):
    output = source.with_name("out.tif")
    output.unlink(missing_ok=True)
    seconds, memory = timed(
        "-m", "tileloupe", "run", source, "-o", output, "--backend", backend, "-f", text
    )
    verdict = "met" if memory < TARGET_GB else "missed"
    print(f"{what}, {text}: {seconds:.1f} s, {memory:.2f} GB (target {TARGET_GB}: {verdict})")
    return tileloupe.open(output)


def project(folder, arguments):
    """Each plane is the first, a little darker, with one bright row of its own."""
    first = np.random.default_rng(0).integers(1000, 30000, (PLANE_SIDE, PLANE_SIDE), np.uint16)
    count, expected = arguments.planes, first.copy()
    expected[:count] = 60000

    def planes():
        for number in range(count):
            plane = first - np.uint16(number % 1000)
            plane[number % PLANE_SIDE] = 60000
            yield plane

    layout = {"shape": (count, *first.shape), "dtype": first.dtype, "metadata": {"axes": "ZYX"}}
    tifffile.imwrite(source := folder / "stack.tif", planes(), bigtiff=True, **layout)
    what = f"{count} planes of {PLANE_SIDE}² uint16"
    with run(what, source, "project:Z,max", arguments.backend) as result:
        if not np.array_equal(result.read(0, 0, *first.shape).squeeze(), expected):
            raise SystemExit("the projection is wrong")
    source.unlink()


def rotate(folder, arguments):
    side = arguments.side
    source = write_sharing_tiles(folder / "slide.tif", side, has_pyramid=False)
    with (
        run(f"{side}² RGB", source, f"rotate:{DEGREES}", arguments.backend) as result,
        tileloupe.open(source) as slide,
    ):
        # Both middles have the image's own parity, so that their centres are its centre.
        given, found = (
            image.read(*[(image.width - size) // 2] * 2, *[size + image.width % 2] * 2)
            for image, size in ((slide, 2 * _CHECKED_SIDE), (result, _CHECKED_SIDE))
        )
    cos, sin = np.cos(np.radians(DEGREES)), np.sin(np.radians(DEGREES))
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    offset = (np.array(given.shape) - 1) / 2 - turn @ (np.array(found.shape) - 1) / 2
    expected = ndimage.affine_transform(given.astype(float), turn, offset, found.shape, order=1)
    if (gap := np.abs(found - expected).max()) > 1:
        raise SystemExit(f"the turned slide is wrong by {gap:.1f} levels")


def main():
    cases = {case.__name__: case for case in (project, rotate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--planes", type=int, default=1000)
    parser.add_argument("--side", type=int, default=50000)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in arguments.cases:
            cases[name](Path(folder), arguments)


if __name__ == "__main__":
    main()
