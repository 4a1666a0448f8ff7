"""Seconds from the start of the process to the help text, and to a photograph's first picture.

python -m benchmarks.starting
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

from PIL import Image

from tileloupe.tiles.chart import chart_source

_RUNS = 7
_UNTIL_PRESENTED = """
import os
from tileloupe.gui.view.canvas import Canvas
def presented(canvas):
    if canvas.pane and canvas.pane.visible:
        os._exit(0)
Canvas._on_presented = presented
from tileloupe.cli import run
run()
"""


def seconds(*words: str, home: str) -> float:
    """The median, after a run that warms the caches, Python's bytecode among them."""
    folders = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "PYTHONPYCACHEPREFIX"), home)
    variables, times = os.environ | folders | {"PYTHONDONTWRITEBYTECODE": ""}, []
    for _ in range(1 + _RUNS):
        start = perf_counter()
        subprocess.run([sys.executable, *words], env=variables, check=True, capture_output=True)
        times.append(perf_counter() - start)
    return median(times[1:])


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        chart, photo = chart_source(), str(Path(home) / "photo.jpg")
        Image.fromarray(chart.read(0, 0, chart.width, chart.height)[..., :3]).save(photo)
        print(f"--help: {seconds('-m', 'tileloupe', '--help', home=home):.2f} s")
        first = seconds("-c", _UNTIL_PRESENTED, photo, "-f", "unsharp", home=home)
        print(f"first picture of a {chart.width}x{chart.height} JPEG, with unsharp: {first:.2f} s")


if __name__ == "__main__":
    main()
