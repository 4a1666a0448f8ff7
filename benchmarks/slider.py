"""A slider step on a 3840x2160 view at 100%, with median, unsharp and levels.

python -m benchmarks.slider
"""

from itertools import cycle
from statistics import median

import numpy as np

import tileloupe
from benchmarks.timing import (
    against,
    check_picture,
    listed,
    paints_counted,
    time_before_presenting,
    time_frames,
    wait_until_settled,
)
from tileloupe.tiles.background import wait_for

VIEW = 3840, 2160
CHAIN = "median:radius=1", "unsharp:sigma=2", "levels"
TARGET_MS, STEPS, CHECKED_SIDE = 1.5, 48, 512


def main() -> None:
    pixels = np.random.default_rng(0).integers(0, 256, (*VIEW[::-1], 3), np.uint8)
    viewer = tileloupe.show(pixels, CHAIN, block=False)
    window, canvas = viewer._window, viewer._window.canvas
    canvas.setFixedSize(*VIEW)
    control, places = window.chain_dock.cards[2].controls["low"], cycle(range(10, 300, 10))

    def move() -> None:
        control.slider.setValue(next(places))

    move()
    wait_until_settled(canvas)
    wait_for(canvas.pane.shown.compiling(canvas.pane.layers.jobs[-1], tuned=True))
    step = time_frames(canvas, move, STEPS)
    with paints_counted(canvas) as counts:
        before_ms = time_before_presenting(canvas, move, STEPS)
    frames = list(window.lab.timeline.log.recent)[-5:]
    print(f"{window.status_bar.strategy.text()}, {frames[-1].tiles} tiles a step:")
    filtering_ms = median(frame.elapsed_ms for frame in frames)
    print(f"  the edit {step.call_ms:.2f}, filtering {filtering_ms:.2f} ms")
    print(f"  before presenting {against(TARGET_MS, before_ms)}")
    print(f"  {STEPS} steps: {listed(counts)}")
    print(f"  whole frame {step.frame_ms:.2f}, back to back {step.period_ms:.2f} ms")
    corner, chain = pixels[: 2 * CHECKED_SIDE, : 2 * CHECKED_SIDE], CHAIN[:-1]
    expected = tileloupe.process(corner, [*chain, f"levels:low={control.field.text()}"], "cpu")
    check_picture(canvas, expected[:CHECKED_SIDE, :CHECKED_SIDE], 1)
    viewer.close()


if __name__ == "__main__":
    main()
