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
from benchmarks.timing import block_means, check_picture, delays_ms, drawn_times, wait_until_settled
from tileloupe.gui.files.playback import FASTEST

SIDE, FRAMES, CANVAS = 2048, 48, (1024, 1024)
CHAIN = "median:radius=1", "unsharp:sigma=2", "levels:gamma=1.2"
TARGET_RATE, CHECKED_SIDE = 60, 512
WARM_UP_S, TIMED_S = 1.5, 2.5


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
    move_by = window.playback._move_by
    window.playback._move_by = lambda steps: (starts.append(perf_counter()), move_by(steps))
    window.image_bar.rate.setValue(FASTEST)
    window.playback.play.setChecked(True)
    run_events(WARM_UP_S)
    starts.clear()
    with drawn_times(canvas) as drawn:
        run_events(TIMED_S)
    wait_until_settled(canvas)

    rate, before_ms = (len(starts) - 1) / (starts[-1] - starts[0]), delays_ms(starts, drawn)
    verdict = "met" if rate >= TARGET_RATE else "missed"
    print(f"{window.status_bar.strategy.text()}, asked for {FASTEST} frames a second:")
    print(f"  {rate:.1f} frames a second (target {TARGET_RATE}: {verdict})")
    print(f"  before presenting {median(before_ms):.2f} ms, at most {max(before_ms):.2f} ms")
    print(f"  {len(drawn) / len(starts):.2f} paints a frame")
    corner = frame_at(window.store.session.cursor.position, noise)[
        : 2 * CHECKED_SIDE, : 2 * CHECKED_SIDE
    ]
    result = tileloupe.process(corner, CHAIN, "cpu")[:CHECKED_SIDE, :CHECKED_SIDE, None]
    means = block_means(result, SIDE // CANVAS[0])
    check_picture(canvas, canvas._options.display.rgb(means, canvas.source.format), 1)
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
