"""Open a 100,000 x 100,000 pyramidal image in the real window, and pan and zoom through it.

python -m benchmarks.viewing [--flat | --zarr] [FILTER...]
"""

import argparse
import math
import resource
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
from PySide6.QtWidgets import QApplication

from benchmarks.slides import write_linked_zarr, write_sharing_tiles
from tileloupe.gui.application import application
from tileloupe.gui.session.session import Session
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.tiles.chart import chart_source

SIDE = 100_000
WINDOW = 1920, 1080
_STEP_S, _LONGEST_REST_S = 1 / 60, 6


class Loop:
    """Turns the event loop by hand, and notes how long each turn held it."""

    def __init__(self) -> None:
        self.holds_ms: list[float] = []

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> float:
        start = perf_counter()
        while True:
            turn = perf_counter()
            QApplication.processEvents()
            sleep(0.0005)  # Its overrun counts too: that is a wait for the interpreter's lock.
            self.holds_ms.append((perf_counter() - turn) * 1000)
            if until() or perf_counter() - start > seconds:
                return perf_counter() - start


def tour(window: MainWindow) -> Iterator[bool]:
    """Wheel in to 400% and out again, dragging on the way. It yields whether to rest."""
    canvas, fitted = window.canvas, window.canvas.camera.zoom
    for goal in (1 / 16, 1 / 4, 1, 4, 1 / 2, 1 / 8, fitted):
        while abs(gap := math.log2(goal / canvas.camera.zoom)) > 1e-6:
            canvas.zoom_to(canvas.camera.zoom * 2 ** max(min(gap, 0.25), -0.25), (500, 300))
            yield False
        yield True
        for step in range(40):
            canvas.pan(-60 * math.cos(step / 20), -60 * math.sin(step / 20))
            yield False
        yield True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*")
    parser.add_argument("--flat", action="store_true", help="a file with no pyramid")
    parser.add_argument("--zarr", action="store_true", help="an OME-Zarr in place of a TIFF")
    arguments, loop = parser.parse_args(), Loop()
    application()
    window = MainWindow(Session.of(chart_source(), parse_chain(arguments.filters)))
    window.lab.chart_dock.hide()
    window.resize(*WINDOW)
    window.show()
    canvas = window.canvas
    loop.run(120, until=lambda: canvas.is_settled)
    with TemporaryDirectory() as folder:
        if arguments.zarr:
            # In another process, so that loading its library is part of the first picture.
            with ProcessPoolExecutor(1, get_context("spawn")) as writer:
                path = writer.submit(write_linked_zarr, Path(folder, "s.zarr"), SIDE).result()
        else:
            path = write_sharing_tiles(Path(folder, "s.tif"), SIDE, not arguments.flat)
        start = perf_counter()
        window.browser.open([path])
        pane = canvas.pane
        loop.run(60, until=lambda: pane.source.width == SIDE and pane.visible)
        first_s = perf_counter() - start
        sharp_s = first_s + loop.run(600, until=lambda: canvas.is_settled)
        loop, rests_s = Loop(), []
        for rests in tour(window):
            if rests:
                rests_s.append(loop.run(_LONGEST_REST_S, until=lambda: canvas.is_settled))
            else:
                loop.run(_STEP_S)
        print(f"{' '.join(arguments.filters) or 'no filter'}: {window.status_bar.strategy.text()}")
        window.close()
    busy = [hold for hold in loop.holds_ms if hold > 2]
    print(f"  canvas {canvas.width()}x{canvas.height()}")
    print(f"  first picture {first_s:.2f} s, at the screen's resolution {sharp_s:.2f} s")
    print(f"  event loop held: longest {max(busy):.0f} ms, p99 {np.percentile(busy, 99):.0f} ms")
    print(f"  rests until complete (s): {' '.join(f'{rest:.1f}' for rest in rests_s)}")
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
