"""Live CuPy frames of 4096x4096 RGBA8 in our canvas and in pyqtgraph's, all of one size.

python -m benchmarks.live
"""

from collections.abc import Callable
from statistics import median

import cupy
import pyqtgraph
from pyqtgraph.widgets.RawImageWidget import RawImageGLWidget
from PySide6.QtWidgets import QApplication

import tileloupe
from benchmarks.timing import time_frames

SIDE, CANVAS = 4096, (1024, 1024)


def time_ours(name: str, canvas, update: Callable[[], None]) -> None:
    while not canvas.is_settled:
        QApplication.processEvents()
    call_ms, frame_ms, period_ms = time_frames(canvas, update)
    # A second round, which waits for the GPU after drawing to tell that from presenting.
    canvas.painted.connect(lambda *_: canvas.finish_painting())
    before_ms = time_frames(canvas, update).frame_ms - median(canvas.present_times_ms)
    pane = canvas.pane
    print(f"{name}, {pane.shown.name} on {pane.engine.devices.renderer.name}:")
    print(f"  call {call_ms:.2f}, before presenting {before_ms:.2f}, whole frame {frame_ms:.2f} ms")
    print(f"  back to back {period_ms:.2f} ms")


def main() -> None:
    frame = cupy.random.randint(0, 256, (SIDE, SIDE, 4), cupy.uint8)
    viewer = tileloupe.show(frame, block=False)
    window = viewer._window
    window.chain_dock.hide()
    window.canvas.setFixedSize(*CANVAS)
    window.resize(1, 1)
    viewer._next_turn = float("inf")  # The clock turns the events, as a running one would.
    time_ours("The window", window.canvas, lambda: viewer.update(frame))
    viewer.close()

    widget = tileloupe.ImageWidget()
    widget.setFixedSize(*CANVAS)
    widget.set_image(frame)
    widget.show()
    time_ours("ImageWidget", widget._canvas, lambda: widget.set_frame(frame))
    widget.close()

    pyqtgraph.setConfigOptions(useCupy=True, imageAxisOrder="row-major")
    theirs = RawImageGLWidget()
    theirs.setFixedSize(*CANVAS)
    theirs.show()
    _, frame_ms, period_ms = time_frames(theirs, lambda: theirs.setImage(frame))
    route = "host memory" if theirs.gfx_resource is None else "CUDA-GL sharing"
    print(f"pyqtgraph {pyqtgraph.__version__} through {route}: whole frame {frame_ms:.2f} ms")
    print(f"  back to back {period_ms:.2f} ms")
    theirs.cleanup()


if __name__ == "__main__":
    main()
