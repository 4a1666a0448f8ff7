"""Whole calls of `tileloupe.process` on the `cpu` backend, beside OpenCV's own call.

python -m benchmarks.cpu [--side N] [--rounds N] [--image NAME]... [FILTER...]
"""

import argparse
from collections.abc import Callable
from functools import partial
from time import perf_counter

import cv2
import numpy as np

import tileloupe
from tileloupe.kernels import reference
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.background import core_count
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.source import ArraySource

Call = Callable[[np.ndarray], np.ndarray]
IMAGES = {
    "uint8": ("uint8", 1),
    "uint16": ("uint16", 1),
    "float32": ("float32", 1),
    "RGB": ("uint8", 3),
    "RGBA": ("uint8", 4),
    "RGBA-varying": ("uint8", 4),
}
_EDGE = {"borderType": cv2.BORDER_REPLICATE}
_CHECKED_SIDE = 300


def gaussian(sigma: int) -> Call:
    return partial(cv2.GaussianBlur, ksize=(8 * sigma + 1,) * 2, sigmaX=sigma, **_EDGE)


def box(radius: int) -> Call:
    return partial(cv2.blur, ksize=(2 * radius + 1,) * 2, **_EDGE)


def morphology(operation: int, radius: int) -> Call:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return partial(cv2.morphologyEx, op=operation, kernel=square, **_EDGE)


def unsharp(pixels: np.ndarray) -> np.ndarray:
    return cv2.addWeighted(pixels, 2, gaussian(2)(pixels), -1, 0)


def sobel(pixels: np.ndarray) -> np.ndarray:
    return cv2.magnitude(*(cv2.Sobel(pixels, cv2.CV_32F, n, 1 - n, **_EDGE) for n in (0, 1)))


_SHARPEN = np.array([[0, -1, 0], [-1, 5, -1], [0, -1, 0]], np.float32)
PEERS: dict[str, Call] = {
    **{f"gaussian:sigma={sigma}": gaussian(sigma) for sigma in (1, 2, 8)},
    **{f"box:radius={radius}": box(radius) for radius in (1, 2, 16, 64)},
    **{f"erode:radius={radius}": morphology(cv2.MORPH_ERODE, radius) for radius in (1, 16)},
    "open:radius=2": morphology(cv2.MORPH_OPEN, 2),
    **{f"median:radius={r}": partial(cv2.medianBlur, ksize=2 * r + 1) for r in (1, 2, 5)},
    "top-hat:radius=8": morphology(cv2.MORPH_TOPHAT, 8),
    "unsharp:sigma=2": unsharp,
    "sobel": sobel,
    "laplacian": partial(cv2.Laplacian, ddepth=-1, **_EDGE),
    "convolve": partial(cv2.filter2D, ddepth=-1, kernel=_SHARPEN, **_EDGE),
}


def noise(name: str, side: int) -> np.ndarray:
    dtype, channels = IMAGES[name]
    random, shape = np.random.default_rng(0), (side, side, channels)
    if dtype == "float32":
        return random.random(shape, np.float32)
    pixels = random.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    if name == "RGBA":
        pixels[..., 3] = 255
    return pixels


def check(text: str, pixels: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Hold two corners and the middle against the reference, and all colours against OpenCV's."""
    job, is_float = Job.whole(ArraySource(pixels), parse_chain([text])), pixels.dtype.kind == "f"
    side = min(_CHECKED_SIDE, len(pixels))
    for start in (0, (len(pixels) - side) // 2, len(pixels) - side):
        part = Rect(start, start, side, side)
        expected = reference.evaluate(job, part).astype(float)
        gap = np.abs(ours[part.slices_in(job.view)] - expected).max()
        if not gap <= (1e-4 * np.abs(expected).max() if is_float else 1):
            raise SystemExit(f"{text} differs from the reference by {gap}")
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
        return  # OpenCV does not weight colour by alpha.
    white = job.source.format.white
    theirs = np.atleast_3d(theirs if is_float else theirs.clip(0, white))
    gap = np.abs(np.subtract(ours[..., :3], theirs[..., :3], dtype=np.float32)).max()
    if not gap <= 0.02 * white:
        raise SystemExit(f"{text} differs from OpenCV by {gap}")


def compared(text: str, pixels: np.ndarray, rounds: int) -> str:
    """Our least milliseconds and OpenCV's, taken in turns."""
    calls = partial(tileloupe.process, filters=text, backend="cpu"), PEERS[text]
    if text.startswith("median") and calls[1].keywords["ksize"] > 5 and pixels.dtype != np.uint8:
        return ""  # OpenCV has no such median.
    check(text, pixels, *(call(pixels) for call in calls))
    times_ms: tuple[list[float], ...] = [], []
    for _ in range(rounds):
        for call, kept in zip(calls, times_ms, strict=True):
            start = perf_counter()
            call(pixels)
            kept.append((perf_counter() - start) * 1000)
    ours, theirs = map(min, times_ms)
    digits = 0 if theirs >= 10 else 1 if theirs >= 1 else 2
    return f"{ours:.{digits}f} / {theirs:.{digits}f} ({ours / theirs:.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", help=f"some of {', '.join(PEERS)}")
    parser.add_argument("--side", type=int, default=4096)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--image", action="append", choices=IMAGES)
    arguments = parser.parse_args()
    if unknown := set(arguments.filters) - PEERS.keys():
        parser.error(f"there is no peer for {', '.join(unknown)}")
    images = {name: noise(name, arguments.side) for name in arguments.image or IMAGES}
    print(f"Milliseconds, tileloupe / OpenCV {cv2.__version__}, on {core_count()} cores\n")
    print(f"| Filter | {' | '.join(images)} |\n| --- |{' ---: |' * len(images)}")
    for text in arguments.filters or PEERS:
        cells = [compared(text, pixels, arguments.rounds) for pixels in images.values()]
        print(f"| `{text}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
