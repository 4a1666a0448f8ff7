"""Live CuPy frames of 4096x4096 RGBA8 in our canvas and in pyqtgraph's, all of one size.

python -m benchmarks.live
"""

from collections.abc import Callable
from itertools import cycle

import cupy
import numpy as np
import pyqtgraph
from pyqtgraph.widgets.RawImageWidget import RawImageGLWidget

import tileloupe
from benchmarks.timing import (
    against,
    block_means,
    check_picture,
    listed,
    paints_counted,
    time_before_presenting,
    time_frames,
    wait_until_settled,
)

SIDE, CANVAS = 4096, (1024, 1024)
TARGET_MS, UPDATES, CHECKED_SIDE = 1.2, 100, 1024


def expected_of(frame: cupy.ndarray) -> np.ndarray:
    """A corner of the picture: the mean of the premultiplied pixels, over the chequerboard."""
    rgba = frame[:CHECKED_SIDE, :CHECKED_SIDE].get().astype(np.float32)
    colour, alpha = rgba[..., :3], rgba[..., 3:] / 255
    light, cover = (block_means(each, SIDE // CANVAS[0]) for each in (colour * alpha, alpha))
    squares = np.indices(cover.shape[:2]) // 8
    chequer = np.where(squares.sum(axis=0) % 2, 0.6, 0.8)[..., None] * 255
    return light + (1 - cover) * chequer


def time_ours(name: str, canvas, show: Callable[[cupy.ndarray], None], frames: list) -> None:
    turns, shown = cycle(frames), []

    def update() -> None:
        shown[:] = [next(turns)]
        show(*shown)

    wait_until_settled(canvas)
    time_frames(canvas, update, UPDATES)  # Meanwhile the kernels compile.
    call_ms, frame_ms, period_ms = time_frames(canvas, update, UPDATES)
    with paints_counted(canvas) as counts:
        before_ms = time_before_presenting(canvas, update, UPDATES)
    pane = canvas.pane
    print(f"{name}, {pane.shown.name} on {pane.engine.devices.renderer.name}:")
    print(f"  call {call_ms:.2f}, before presenting {against(TARGET_MS, before_ms)}")
    print(f"  {UPDATES} updates: {listed(counts)}")
    print(f"  whole frame {frame_ms:.2f}, back to back {period_ms:.2f} ms")
    check_picture(canvas, expected_of(*shown), 2)


def main() -> None:
    random = np.random.default_rng(0)
    frames = [cupy.asarray(random.integers(0, 256, (SIDE, SIDE, 4), np.uint8)) for _ in range(3)]
    viewer = tileloupe.show(frames[0], block=False)
    window = viewer._window
    window.chain_dock.hide()
    window.canvas.setFixedSize(*CANVAS)
    window.resize(1, 1)
    viewer._next_turn = float("inf")  # The clock turns the events, as a running one would.
    time_ours("The window", window.canvas, viewer.update, frames)
    viewer.close()

    widget = tileloupe.ImageWidget()
    widget.setFixedSize(*CANVAS)
    widget.set_image(frames[0])
    widget.show()
    time_ours("ImageWidget", widget._canvas, widget.set_frame, frames)
    widget.close()

    pyqtgraph.setConfigOptions(useCupy=True, imageAxisOrder="row-major")
    theirs = RawImageGLWidget()
    theirs.setFixedSize(*CANVAS)
    theirs.show()
    turns = cycle(frames)
    _, frame_ms, period_ms = time_frames(theirs, lambda: theirs.setImage(next(turns)), UPDATES)
    route = "host memory" if theirs.gfx_resource is None else "CUDA-GL sharing"
    print(f"pyqtgraph {pyqtgraph.__version__} through {route}:")
    print(f"  whole frame {frame_ms:.2f}, back to back {period_ms:.2f} ms")
    theirs.cleanup()


if __name__ == "__main__":
    main()
