"""Drive the window through operators' jobs, and save a picture of each state.

python -m scripts.screenshots FOLDER [WIDTHxHEIGHT] [THEME]
"""

import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage
from skimage import data

import tileloupe
from tests.gui.driving import (
    action_named,
    drag,
    hover,
    idle_for,
    open_window,
    press,
    settle,
    wait_until,
)
from tests.radiographs import write_radiographs
from tileloupe.gui.application import application
from tileloupe.gui.theme import apply_theme
from tileloupe.gui.window import MainWindow
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.objects.options import ObjectOptions

_SHAPE = 1200, 1600


def made_up_cells(path: Path) -> Path:
    """Nuclei, bodies and spots under uneven light, at four times."""
    random, (rows, columns) = np.random.default_rng(4), np.indices(_SHAPE)

    def dots(count: int, sigma: float, seed: int) -> np.ndarray:
        plane = np.zeros(_SHAPE, np.float32)
        plane[tuple(np.random.default_rng(seed).integers(0, _SHAPE, (count, 2)).T)] = 1
        return ndimage.gaussian_filter(plane, sigma) * 2 * np.pi * sigma**2

    grain = ndimage.gaussian_filter(random.normal(0, 1, _SHAPE), 2.5)
    nuclei, bodies = (np.clip(dots(90, sigma, 1) * 9 - 4, 0, 1) for sigma in (14, 38))
    dyes = dots(2500, 2, 2) * bodies, (bodies - 0.7 * nuclei) * (0.5 + 1.6 * grain), nuclei
    light = 250 + 500 * np.exp(-((rows - 500) ** 2 + (columns - 900) ** 2) / 700**2)
    frame = np.stack([light + 2200 * np.clip(dye, 0, None) for dye in dyes])
    stack = np.stack([random.poisson(np.roll(frame, 6 * t, 2)) for t in range(4)])
    notes = {"axes": "TCYX", "PhysicalSizeX": 0.325, "PhysicalSizeY": 0.325}
    notes["Channel"] = {"Name": ["vesicles", "actin", "DAPI"]}
    tifffile.imwrite(path, stack.astype(np.uint16), ome=True, metadata=notes)
    return path


def opened(path: Path, size: tuple[int, int]) -> MainWindow:
    window = open_window(path)
    window.resize(*size)
    settle(window)
    return window


def save_picture(window: MainWindow, folder: Path, name: str, *keys: str) -> None:
    press(window, *keys)
    idle_for(0.3)
    settle(window)
    window.grab().save(str(folder / f"{name}.png"))


def stain(folder: Path, size: tuple[int, int], images: Path) -> None:
    notes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}  # Made up: the image states none.
    tifffile.imwrite(images / "slide.ome.tif", data.immunohistochemistry(), metadata=notes)
    window = opened(images / "slide.ome.tif", size)
    action_named(window, "stained-area").trigger()
    press(window, "F", "Q")
    canvas = window.canvas
    corners = (60, 120), (250, 40), (460, 110), (440, 400), (240, 470), (70, 380)
    places = (canvas.on_screen(*each, canvas.status.value.areas[0]) for each in corners)
    drag(canvas, *((place.x(), place.y()) for place in places))
    window.objects_dock.form.inside.activated.emit(1)
    save_picture(window, folder, "stain", "H", "F")
    window.close()


def defects(folder: Path, size: tuple[int, int], images: Path) -> None:
    frames, reference = write_radiographs(images), images / "reference.tif"
    flat = f"flat-field:flat={images / 'flat.tif'},dark={images / 'dark.tif'}"
    tifffile.imwrite(reference, tileloupe.process(tifffile.imread(images / "good.tif"), flat))
    window = opened(frames[0], size)
    press(window, "Ctrl+Alt+K")
    steps = "project:method=mean", f"align:{reference},match=intensity", f"combine:{reference}"
    window.chain_dock.propose(parse_chain([flat, *steps]))
    action_named(window, "find-defects").trigger()
    save_picture(window, folder, "defects", "F")
    window.close()


def tour(folder: Path, size: tuple[int, int], images: Path) -> None:
    window = opened(made_up_cells(images / "cells.ome.tif"), size)
    canvas, save = window.canvas, partial(save_picture, window, folder)

    def at(across: float, down: float) -> tuple[float, float]:
        return across * canvas.width(), down * canvas.height()

    window.start_screen.show()
    save("start")
    window.start_screen.hide()
    stack = tifffile.imread(images / "cells.ome.tif")
    for well, (y, x) in enumerate(((0, 0), (600, 0), (0, 800), (600, 800)), 1):
        tifffile.imwrite(images / f"well {well}.tif", stack[0, well % 3, y : y + 600, x : x + 800])
    press(window, "Ctrl+Shift+F", "Ctrl+I")
    wait_until(lambda: window.file_list.thumbnails.of(images / "well 1.tif"))
    save("files", "F")
    press(window, "Ctrl+Shift+F", "Ctrl+I", "F")
    window.chain_dock.propose(parse_chain(["gaussian:sigma=1", "top-hat:radius=60"]))
    save("histogram", "F3", "Shift+H")
    save("compare", "1", "B")
    save("side-by-side", "S")
    save("difference", "D")
    press(window, "B", "M")
    drag(canvas, at(0.2, 0.25), at(0.3, 0.3), at(0.4, 0.5))
    press(window, "L")
    drag(canvas, at(0.48, 0.7), at(0.6, 0.5), at(0.8, 0.45))
    hover(canvas, *at(0.5, 0.2))
    save("measure")
    window.display.show_alone(1)
    window.display.set_map("magma")
    save("colour-map", "H", "F4", "F")
    canvas.zoom_to(64 * canvas.devicePixelRatioF())
    save("pixels")
    window.exports.ask_to_apply()
    idle_for(0.2)
    window.exports.dialog.grab().save(str(folder / "apply.png"))
    window.exports.dialog.reject()
    window.activateWindow()
    idle_for(0.2)
    window.chain_dock.propose(parse_chain(["gaussian:sigma=2", "otsu"]))
    window.display.set_map("grey")
    window.display.show_alone(2)
    options = ObjectOptions(channel=2, split=1, min_area=50)
    window.store.set(replace(window.store.session, object_options=options))
    save("objects", "F3", "Z", "F")
    window.open([images / "missing.tif"])
    save("error", "Z", "F8", "J")
    window.close()


if __name__ == "__main__":
    folder, size, theme = (*sys.argv[1:], *("1366x730", "dark")[len(sys.argv) - 2 :])
    Path(folder).mkdir(exist_ok=True)
    application()
    apply_theme(theme)
    with tempfile.TemporaryDirectory() as parent:
        for job, name in ((tour, "cells"), (stain, "slides"), (defects, "radiographs")):
            (images := Path(parent, name)).mkdir()
            job(Path(folder), tuple(map(int, size.split("x"))), images)
