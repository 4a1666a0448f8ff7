"""The commands that move the canvas's camera."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from tileloupe.gui.actions import command
from tileloupe.gui.view.canvas import Canvas
from tileloupe.gui.view.canvas_mouse import ZOOM_STEP


def zoom_actions(canvas: Canvas, parent: QObject) -> list[QAction]:
    """Fit, 100%, in and out."""

    def zoom_by(steps: int) -> None:
        canvas.zoom_to(canvas.camera.zoom * ZOOM_STEP**steps)

    new, one_to_one = partial(command, parent), "A screen pixel for each of the image's"
    return [
        new("&Fit", "F 0 Ctrl+0", "Show the whole image", canvas.fit, "fit-to-screen-outline"),
        new("&100%", "1 Ctrl+1", one_to_one, partial(canvas.zoom_to, 1)),
        new("Zoom &in", "+ = Ctrl++", "Magnify", partial(zoom_by, 2), "magnify-plus-outline"),
        new("Zoom &out", "- Ctrl+-", "Reduce", partial(zoom_by, -2), "magnify-minus-outline"),
    ]
