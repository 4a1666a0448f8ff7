"""A chart in the theme's colours."""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from tileloupe.tiles.metadata import Colour
from tileloupe.tiles.pixels import Pixels


class _Pyqtgraph:
    """A stand-in for the pyqtgraph module that imports it on first use."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pyqtgraph"), name)


pg: Any = _Pyqtgraph()
"""Loaded on first use, since that takes longer than a first picture does."""


def _plain_ticks(values: Sequence[float], _scale: float, _spacing: float) -> list[str]:
    """Label 1, 2 and 5 of each decade as plain numbers."""
    labels = [np.format_float_positional(10.0**v, 1, fractional=False, trim="-") for v in values]
    return [label if label.strip("0.") in ("1", "2", "5") else "" for label in labels]


def text_colour() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Text)


def curve_colour(colour: Colour) -> QColor:
    """The channel's hue, at a lightness that shows on either background."""
    given = QColor(*colour)
    if given.hslSaturationF() < 0.1:
        return text_colour()
    is_dark_theme = text_colour().lightnessF() > 0.5
    return QColor.fromHslF(given.hslHueF(), 0.85, 0.64 if is_dark_theme else 0.38)


class _ThemeFollower(QObject):
    """The event filter that recolours a chart when the theme changes."""

    def __init__(self, widget: Any) -> None:
        super().__init__(widget)
        self._widget = widget
        self._recolour()
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.PaletteChange:
            self._recolour()
        return False

    def _recolour(self) -> None:
        self._widget.setBackground(QApplication.palette().color(QPalette.ColorRole.Base))
        for side in ("left", "bottom"):
            self._widget.getAxis(side).setTextPen(text_colour())
        for item in self._widget.scene().items():
            if isinstance(item, pg.TextItem):
                item.setColor(text_colour())
            elif isinstance(item, pg.LabelItem):
                item.setText(item.text, color=text_colour())


def plain_plot(left_label: str, bottom_label: str) -> Any:
    """An empty chart that ignores the mouse."""
    widget = pg.PlotWidget(enableMenu=False)
    widget.setMinimumSize(200, 110)
    widget.setAccessibleName("Chart")
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # It takes no keys.
    plot = widget.getPlotItem()
    plot.showGrid(y=bool(left_label), alpha=0.15)
    # pyqtgraph gives these no parent. The collector would destroy them, perhaps in a worker.
    plot.ctrlMenu.setParent(widget, plot.ctrlMenu.windowFlags())
    plot.stateGroup.setParent(widget)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side, label in (("left", left_label), ("bottom", bottom_label)):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.getAxis(side).setLabel(label)
    plot.getAxis("left").logTickStrings = _plain_ticks
    _ThemeFollower(widget)
    return widget


class Curves(dict[int, Any]):
    """A chart's curve for each channel. They are used again, since a drag redraws them all."""

    def __init__(self, widget: Any) -> None:
        super().__init__()
        self._widget, self._spare = widget, list[Any]()

    def clear(self) -> None:
        while self:
            self._spare.append(self.popitem()[1])
            self._spare[-1].hide()

    def draw(self, channel: int, x: Pixels, y: Pixels, **style: Any) -> None:
        if not self._spare:
            self._spare.append(self._widget.plot())
        self[channel] = self._spare.pop()
        self[channel].setData(x, y, **style)
        self[channel].show()
