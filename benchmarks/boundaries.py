"""Times the steps that change an image's shape beside CuPy, and checks every output.

Needs an NVIDIA GPU, CuPy and OpenCV. From the checkout: python -m benchmarks.boundaries
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cupy
import cv2
import numpy as np
from cupyx.scipy import ndimage

import tileloupe
from benchmarks import calls
from benchmarks.calls import KINDS, SIDE, check, completed, heading, image_of, race, row, times_ms

DEGREES, SCALE = 17, 0.37
STACK_FRAMES, STACK_SIDE = 128, 1024
_RESIZE_METHODS = {"cubic": (3, cv2.INTER_CUBIC), "linear": (1, cv2.INTER_LINEAR)}


def beside(ours, theirs):
    ours_ms, theirs_ms = times_ms(ours, theirs)
    return f"{ours_ms:.3g} ({theirs_ms / ours_ms:.1f}x)"


def joined(cells):
    ours_ms, with_factor = cells
    return f"{ours_ms} {with_factor.split()[1]}"


def rotate(kind):
    image = image_of(kind, SIDE)
    ours = partial(tileloupe.process, image, f"rotate:{DEGREES}")
    theirs = completed(partial(ndimage.rotate, image, DEGREES, order=1))
    # At the rim, CuPy's default does not blend with the fill. It also has float32 positions.
    inner = np.s_[SIDE // 3 : SIDE, SIDE // 3 : SIDE]
    exact = ndimage.rotate(image.astype("f8"), DEGREES, order=1)
    check(ours()[inner], exact[inner], f"rotate of {kind}")
    theirs()
    return beside(ours, theirs)


def resize(kind, method):
    """CuPy's cubic is a spline, so the output is held against OpenCV's."""
    image, (order, flag) = image_of(kind, SIDE), _RESIZE_METHODS[method]
    side = round(SIDE * SCALE)
    ours = partial(tileloupe.process, image, f"resize:width={side},method={method}")
    factors = (SCALE, SCALE, 1)[: image.ndim]
    theirs = completed(partial(ndimage.zoom, image, factors, order=order))
    exact = cv2.resize(image.get().astype("f4"), (side, side), interpolation=flag)
    check(ours(), exact, f"{method} resize of {kind}")
    theirs()
    return beside(ours, theirs)


def shrink(kind):
    """CuPy has no mean over areas, so this is beside its linear one, which reads fewer pixels."""
    image, side = image_of(kind, SIDE), round(SIDE * SCALE)
    ours = partial(tileloupe.process, image, f"resize:width={side}")
    theirs = completed(partial(ndimage.zoom, image, (SCALE, SCALE, 1)[: image.ndim], order=1))
    exact = cv2.resize(image.get().astype("f4"), (side, side), interpolation=cv2.INTER_AREA)
    check(ours(), exact, f"area resize of {kind}")
    return beside(ours, theirs)


def project(kind):
    frame = image_of(kind, STACK_SIDE)
    stack = cupy.stack([cupy.roll(frame, 7 * n, 1) for n in range(STACK_FRAMES)])
    ours = partial(tileloupe.process, stack, "project:Z,max", axes="ZYXC"[: stack.ndim])
    return joined(race(f"projection of {kind}", ours, CuPy=completed(stack.max, 0)))


def combine(kind, folder):
    """In copies of its result, which is float32."""
    image, path = image_of(kind, SIDE), Path(folder) / f"{kind}.npy"
    np.save(path, image.get()[::-1])
    ours = partial(tileloupe.process, image, f"combine:with={path},operation=subtract")
    check(result := ours(), image.astype("f4") - image[::-1], f"combine of {kind}")
    ours_ms, copy_ms = times_ms(ours, completed(result.copy))
    return f"{ours_ms:.3g} ({ours_ms / copy_ms:.1f} copies)"


def main():
    print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}, CuPy {cupy.__version__}")
    heading("ms (times as fast as CuPy)", *KINDS)
    row(f"rotate:{DEGREES}", *map(rotate, KINDS))
    for method in _RESIZE_METHODS:
        row(f"resize:{SCALE},method={method}", *(resize(kind, method) for kind in KINDS))
    row(f"resize:{SCALE}", *map(shrink, KINDS))
    row("project:Z,max", *map(project, KINDS))
    with TemporaryDirectory() as folder:
        row("combine", *(combine(kind, folder) for kind in KINDS))
    if calls.wrong_outputs:
        raise SystemExit("\n".join(calls.wrong_outputs))


if __name__ == "__main__":
    main()
