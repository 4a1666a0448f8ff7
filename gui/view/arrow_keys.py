"""The arrow keys on the canvas."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction

from tileloupe.gui.actions import command
from tileloupe.gui.measure.region_editor import RegionEditor
from tileloupe.gui.view.canvas import Canvas

_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
_SHARE_PANNED = 0.1
_Step = Callable[[int], object]


class ArrowKeys(QObject):
    """Left and Right go through a stack as in napari, and Up and Down through files as in tev.

    As in Fiji, they all move the selected region instead, if there is one.
    """

    def __init__(
        self, canvas: Canvas, regions: RegionEditor, step_frame: _Step, step_file: _Step
    ) -> None:
        super().__init__(canvas)
        self._canvas, self._regions = canvas, regions
        self._step_frame, self._step_file = step_frame, step_file
        self.actions: list[QAction] = []
        for key, (across, down) in _DIRECTIONS.items():
            which = "next" if across + down > 0 else "previous"
            tip = f"Show the {which} {'frame' if across else 'file'}, or move the selected region"
            self.actions += (
                command(self, f"Step {key.lower()}", key, tip, partial(self._step, across, down)),
                command(
                    self,
                    f"Pan {key.lower()}",
                    f"Shift+{key}",
                    "Move the view",
                    partial(self._pan, across, down),
                ),
            )
        for action in self.actions:  # Sliders and lists need these keys for themselves.
            action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        canvas.addActions(self.actions)

    def _step(self, across: int, down: int) -> None:
        session = self._canvas.store.session
        if session.regions.selected:
            self._regions.nudge(across, down)
        elif across and session.shown.stack.axes:
            self._step_frame(across)
        else:
            self._step_file(across + down)

    def _pan(self, across: int, down: int) -> None:
        reach = round(_SHARE_PANNED * min(self._canvas.device_size))
        self._canvas.pan(-across * reach, -down * reach)
