"""A TIFF stack of 2048x2048 uint16, played as fast as it goes through median, unsharp and levels.

python -m benchmarks.playback
"""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import tifffile
from PySide6.QtCore import QEventLoop, QTimer

import tileloupe
from benchmarks.timing import (
    block_means,
    check_picture,
    delays_ms,
    drawn_times,
    listed,
    paints_counted,
    wait_until_settled,
)
from tileloupe.gui.files.playback import FASTEST
from tileloupe.tiles.background import wait_for

SIDE, FRAMES, CANVAS = 2048, 48, (1024, 1024)
CHAIN = "median:radius=1", "unsharp:sigma=2", "levels:gamma=1.2"
TARGET_RATE, CHECKED_SIDE = 60, 512
WARM_UP_S, TIMED_S, LEAST_FRAMES = 1.5, 2.5, 3


def frame_at(position: int, noise: np.ndarray) -> np.ndarray:
    return np.roll(noise, 17 * position, axis=0)


def run_events(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def play(path: Path, noise: np.ndarray) -> None:
    viewer = tileloupe.show(path, CHAIN, block=False)
    window, canvas, starts = viewer._window, viewer._window.canvas, []
    window.chain_dock.hide()
    canvas.setFixedSize(*CANVAS)
    window.resize(1, 1)
    wait_until_settled(canvas)
    wait_for(canvas.pane.shown.compiling(canvas.pane.layers.jobs[-1], tuned=True))
    move_by = window.playback._move_by
    window.playback._move_by = lambda steps: (starts.append(perf_counter()), move_by(steps))
    window.image_bar.rate.setValue(FASTEST)
    window.playback.play.setChecked(True)
    run_events(WARM_UP_S)
    starts.clear()
    with drawn_times(canvas) as drawn, paints_counted(canvas) as counts:
        run_events(TIMED_S)
        while len(starts) < LEAST_FRAMES:
            run_events(0.1)
    wait_until_settled(canvas)

    rate, before_ms = (len(starts) - 1) / (starts[-1] - starts[0]), delays_ms(starts, drawn)
    verdict = "met" if rate >= TARGET_RATE else "missed"
    print(f"{window.status_bar.strategy.text()}, asked for {FASTEST} frames a second:")
    print(f"  {rate:.1f} frames a second (target {TARGET_RATE}: {verdict})")
    print(f"  before presenting {median(before_ms):.2f} ms, at most {max(before_ms):.2f} ms")
    print(f"  {len(starts)} frames: {listed(counts)}")
    corner = frame_at(window.store.session.cursor.position, noise)[
        : 2 * CHECKED_SIDE, : 2 * CHECKED_SIDE
    ]
    result = tileloupe.process(corner, CHAIN, "cpu")[:CHECKED_SIDE, :CHECKED_SIDE, None]
    means = block_means(result, SIDE // CANVAS[0])
    check_picture(canvas, canvas.options.display.rgb(means, canvas.source.format), 1)
    viewer.close()


def main() -> None:
    noise = np.random.default_rng(0).integers(100, 4096, (SIDE, SIDE), np.uint16)
    with TemporaryDirectory() as folder:
        path, frames = Path(folder, "stack.tif"), (frame_at(n, noise) for n in range(FRAMES))
        layout = {"shape": (FRAMES, SIDE, SIDE), "dtype": noise.dtype}
        tifffile.imwrite(path, frames, **layout, imagej=True, metadata={"axes": "TYX"})
        play(path, noise)


if __name__ == "__main__":
    main()
