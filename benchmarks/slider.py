"""A slider step on a 3840x2160 view at 100%, with median, unsharp and levels.

python -m benchmarks.slider
"""

from itertools import cycle
from statistics import median

import numpy as np
from PySide6.QtWidgets import QApplication

import tileloupe
from benchmarks.timing import time_frames

VIEW = 3840, 2160
CHAIN = "median:radius=1", "unsharp:sigma=2", "levels"


def main() -> None:
    pixels = np.random.default_rng(0).integers(0, 256, (*VIEW[::-1], 3), np.uint8)
    tileloupe.process(pixels[:256, :256], CHAIN)
    viewer = tileloupe.show(pixels, CHAIN, block=False)
    window, canvas = viewer._window, viewer._window.canvas
    canvas.setFixedSize(*VIEW)
    slider, places = window.chain_dock.cards[2].controls["low"].slider, cycle(range(10, 300, 10))
    while not canvas.is_settled:
        QApplication.processEvents()
    for _ in range(2):  # The first round is for the tuned kernels to take over.
        step = time_frames(canvas, lambda: slider.setValue(next(places)), 30)
    frames = list(window.timeline.log.recent)[-30:]
    print(f"{window.status_bar.strategy.text()}, {frames[-1].tiles} tiles a step:")
    filtering_ms = median(frame.elapsed_ms for frame in frames)
    print(f"  the edit {step.call_ms:.2f}, filtering {filtering_ms:.2f} ms")
    before_ms = step.frame_ms - median(canvas.present_times_ms)
    print(f"  before presenting {before_ms:.2f}, whole frame {step.frame_ms:.2f} ms")
    print(f"  back to back {step.period_ms:.2f} ms")
    viewer.close()


if __name__ == "__main__":
    main()
