"""`tileloupe run` from tiled TIFF to tiled TIFF: its memory, how it scales, and against libvips.

python -m benchmarks.exporting [--side N] [--backend NAME] [--rounds N]      # needs pyvips
"""

import argparse
import importlib.util
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np

import tileloupe
from benchmarks.slides import write_flat, write_sharing_tiles

FILTERS = "-f", "unsharp:sigma=2,amount=1", "-f", "levels:low=10,high=240"
# The same arithmetic: v + (v - blur), then 10..240 to 0..255, rounded once.
_VIPS = """
import sys, pyvips
image = pyvips.Image.new_from_file(sys.argv[1])
blur = image.gaussblur(2, min_ampl=0.001, precision=sys.argv[3])
result = (image + image - blur).linear(255 / 230, -10 * 255 / 230 + 0.5, uchar=True)
result.tiffsave(sys.argv[2], tile=True, tile_width=256, tile_height=256, bigtiff=True,
    pyramid=sys.argv[4] == "pyramid", compression="deflate", predictor="horizontal", level=6)
"""


def timed(*arguments: object) -> tuple[float, float]:
    """Seconds from start to exit of a fresh interpreter, and its peak memory in GB."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def ours(source: Path, output: Path, backend: str) -> tuple[float, float]:
    output.unlink(missing_ok=True)
    return timed("-m", "tileloupe", "run", source, "-o", output, "--backend", backend, *FILTERS)


def against_vips(folder: Path, side: int, backend: str, rounds: int) -> None:
    """The best of a few runs of each, taken in turns."""
    source, output = write_flat(folder / "in.tif", side), folder / "a.tif"
    variants = {folder / "b.tif": ("float", "pyramid"), folder / "c.tif": ("integer", "flat")}
    runs: dict[Path, list[tuple[float, float]]] = {path: [] for path in (output, *variants)}
    for _ in range(rounds):
        runs[output].append(ours(source, output, backend))
        for theirs, variant in variants.items():
            runs[theirs].append(timed("-c", _VIPS, source, theirs, *variant))
    our_s, memory = min(runs[output])
    size_mb = output.stat().st_size / 1e6
    print(f"{side}x{side}: tileloupe {our_s:.2f} s, {size_mb:.0f} MB, {memory:.2f} GB")
    for theirs, variant in variants.items():
        seconds, memory = min(runs[theirs])
        with tileloupe.open(output) as first, tileloupe.open(theirs) as second:
            corner = 0, 0, 2048, 2048
            gap = np.abs(first.read(*corner).astype(int) - second.read(*corner)).max()
        print(
            f"  libvips, {' blur, '.join(variant)}: {seconds:.2f} s ({seconds / our_s:.2f}x), "
            f"{theirs.stat().st_size / 1e6:.0f} MB, {memory:.2f} GB, differs by up to {gap}"
        )


def scaling(folder: Path, side: int, backend: str) -> None:
    times = []
    for each in (side, round(side * 10**0.5)):
        source = write_sharing_tiles(folder / "in.tif", each, has_pyramid=False)
        seconds, memory = ours(source, folder / "a.tif", backend)
        times.append(seconds)
        print(f"{each}x{each}: {seconds:.2f} s, peak memory {memory:.2f} GB")
    print(f"ten times the pixels took {times[1] / times[0]:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=16384)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        # Once unmeasured, so that kernels are compiled.
        ours(write_flat(folder / "in.tif", 512), folder / "a.tif", arguments.backend)
        if importlib.util.find_spec("pyvips"):
            against_vips(folder, arguments.side, arguments.backend, arguments.rounds)
        scaling(folder, arguments.side * 5 // 8, arguments.backend)


if __name__ == "__main__":
    main()
