"""Live CuPy frames of 4096x4096 RGBA8 in our window and in pyqtgraph's, with canvases of one size.

python -m benchmarks.live
"""

from collections.abc import Callable
from statistics import median
from time import perf_counter

import cupy
import pyqtgraph
from pyqtgraph.widgets.RawImageWidget import RawImageGLWidget
from PySide6.QtWidgets import QApplication

import tileloupe

SIDE, CANVAS = 4096, (1024, 1024)
_FRAMES = 100


def whole_frame_ms(widget, update: Callable[[], None]) -> tuple[float, float]:
    """Medians: of the call, and from the call until the window has presented a new picture."""
    swaps, calls_ms, frames_ms = [], [], []
    widget.frameSwapped.connect(lambda: swaps.append(perf_counter()))
    for _ in range(_FRAMES + 20):
        for _ in range(3):
            QApplication.processEvents()
        swaps.clear()
        start = perf_counter()
        update()
        calls_ms.append((perf_counter() - start) * 1000)
        while not swaps:
            QApplication.processEvents()
        frames_ms.append((swaps[0] - start) * 1000)
    return median(calls_ms[20:]), median(frames_ms[20:])


def main() -> None:
    frame = cupy.random.randint(0, 256, (SIDE, SIDE, 4), cupy.uint8)
    viewer = tileloupe.show(frame, block=False)
    window = viewer._window
    for part in (window.chain_dock, window.chart_dock):
        part.hide()
    window.canvas.setFixedSize(*CANVAS)
    window.resize(1, 1)
    while not window.canvas.is_settled:
        QApplication.processEvents()
    viewer._next_turn = float("inf")  # The loop above turns the events, as a running one would.
    call_ms, frame_ms = whole_frame_ms(window.canvas, lambda: viewer.update(frame))
    (name, kernels), present_ms = (
        *window.timeline.log.summaries().items(),
        median(window.canvas.present_times_ms),
    )
    print(f"tileloupe on {window.status.strategy.text()}")
    print(f"  update() {call_ms:.2f} ms, {name} {kernels.median_ms:.2f} ms")
    print(f"  before presenting {frame_ms - present_ms:.2f} ms, whole frame {frame_ms:.2f} ms")
    viewer.close()

    pyqtgraph.setConfigOptions(useCupy=True, imageAxisOrder="row-major")
    theirs = RawImageGLWidget()
    theirs.setFixedSize(*CANVAS)
    theirs.show()
    frame_ms = whole_frame_ms(theirs, lambda: theirs.setImage(frame))[1]
    route = "host memory" if theirs.gfx_resource is None else "CUDA-GL sharing"
    print(f"pyqtgraph {pyqtgraph.__version__} through {route}: whole frame {frame_ms:.2f} ms")
    theirs.cleanup()


if __name__ == "__main__":
    main()
