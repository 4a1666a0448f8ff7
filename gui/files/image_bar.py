"""The controls for what is shown: series, a slider for each axis, channels and contrast."""

import math
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QSlider, QToolBar, QWidget

from tileloupe.gui.files.showing import Showing
from tileloupe.gui.text import plain_label
from tileloupe.kernels.parameters.numbers import read_number
from tileloupe.tiles.display import Display, Picks, needs_stretching
from tileloupe.tiles.metadata import Axis

_COLOURS = "Red", "Green", "Blue"


class ImageBar(QToolBar):
    """It has only what the image calls for, and hides for a plain 8-bit one."""

    display_chosen = Signal(object, bool, bool)
    """Carries the Display, whether its ranges are to be fitted, and whether to the view alone."""
    refused = Signal(str)

    def __init__(self, showing: Showing) -> None:
        super().__init__("Image", movable=False)
        self.toggleViewAction().setVisible(False)
        self._showing = showing
        self._display = Display.plain(showing.source.format)
        self.sliders: list[QSlider] = []
        self.colours: list[QComboBox] = []

    def rebuild(self, keeps_display: bool) -> None:
        showing = self._showing
        for action in self.actions():
            self.removeAction(action)
            action.deleteLater()
        layout, notes = showing.source.stored_format, showing.stack.metadata
        self._display = self._display if keeps_display else Display.plain(layout, notes)
        if len(names := showing.series_names) > 1:
            self.series = self._choice("Series", names, showing.series)
            # Queued, since the box itself is replaced.
            self.series.activated.connect(showing.show_series, Qt.ConnectionType.QueuedConnection)
        self.sliders = list(map(self._slider, showing.stack.axes, showing.indices))
        self.colours = []
        if layout.colour_channels > (3 if notes.is_rgb else 1):
            self._add_channels(layout.colour_channels, notes.channel_names)
        self.setVisible(bool(self.actions()) or needs_stretching(layout))
        self._add_contrast()
        if not keeps_display:
            self._choose(self._display, needs_stretching(layout))

    def _add(self, label: str, widget: QWidget) -> None:
        self.addWidget(plain_label(f"  {label} "))
        self.addWidget(widget)

    def _choice(self, label: str, names: list[str], current: int) -> QComboBox:
        box = QComboBox(minimumContentsLength=min(max(map(len, names)), 12))
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.addItems(names)
        box.setCurrentIndex(current)
        self._add(label, box)
        return box

    def _slider(self, axis: Axis, first: int) -> QSlider:
        slider, place = QSlider(Qt.Orientation.Horizontal), plain_label()
        slider.setMaximum(axis.size - 1)
        slider.setValue(first)
        slider.setMinimumWidth(60)
        slider.setMaximumWidth(160)
        self._add("Frame" if axis.name == "I" else axis.name, slider)
        self.addWidget(place)
        place.setText(f" {first} of 0-{axis.size - 1}")
        place.setMinimumWidth(
            place.fontMetrics().horizontalAdvance(f" {axis.size} of 0-{axis.size}")
        )
        slider.valueChanged.connect(lambda index: place.setText(f" {index} of 0-{axis.size - 1}"))
        slider.valueChanged.connect(self._on_slid)
        return slider

    def _on_slid(self) -> None:
        sizes = [axis.size for axis in self._showing.stack.axes]
        position = np.ravel_multi_index([slider.value() for slider in self.sliders], sizes)
        self._showing.show_position(int(position))

    def step(self, by: int) -> None:
        """Along the last axis."""
        if self.sliders:
            self.sliders[-1].setValue(self.sliders[-1].value() + by)

    def _add_channels(self, count: int, own_names: tuple[str, ...]) -> None:
        names = [
            f"{n}: {own_names[n]}" if own_names and own_names[n] else str(n) for n in range(count)
        ]
        picks = self._display.picks
        alone = picks[0] + 1 if picks[0] is not None and len(set(picks)) == 1 else 0
        self.channel = self._choice("Show", ["Composite", *names], alone)
        self.channel.currentIndexChanged.connect(self._on_picked)
        for colour, pick in zip(
            _COLOURS, (0, 1, 2 if count > 2 else None) if alone else picks, strict=True
        ):
            self.colours.append(
                self._choice(colour, ["none", *names], 0 if pick is None else pick + 1)
            )
            self.colours[-1].setEnabled(not alone)
            self.colours[-1].currentIndexChanged.connect(self._on_picked)

    def _on_picked(self) -> None:
        alone = self.channel.currentIndex()
        chosen = [alone or box.currentIndex() for box in self.colours]
        for box in self.colours:
            box.setEnabled(not alone)
        if not any(chosen):
            self.refused.emit("give at least one colour a channel")
            return
        red, green, blue = (index - 1 if index else None for index in chosen)
        picks: Picks = red, green, blue
        self._choose(replace(self._display, picks=picks), self._is_automatic)

    def _choose(self, display: Display, is_automatic: bool, keeps_to_view: bool = False) -> None:
        self._is_automatic = is_automatic
        self.display_chosen.emit(display, is_automatic, keeps_to_view)

    def _add_contrast(self) -> None:
        self.low, self.high = QLineEdit(), QLineEdit()
        for label, field in (("Contrast", self.low), ("to", self.high)):
            field.setFixedWidth(field.fontMetrics().horizontalAdvance("-0.0001234") + 12)
            field.setToolTip("The samples that show as black and as white. No data changes.")
            field.returnPressed.connect(self._on_typed)
            self._add(label, field)
        self.addAction("Auto", self.stretch).setToolTip("Fit the contrast to what is in view (A)")
        self.addAction("Full", self.show_full_range).setToolTip("From black to white (Shift+A)")
        self._show_ranges()

    def stretch(self) -> None:
        self.show()
        self._choose(self._display, is_automatic=True, keeps_to_view=True)

    def show_full_range(self) -> None:
        layout = self._showing.source.format
        self._choose(self._display.between(layout.black, layout.white), False)

    def _on_typed(self) -> None:
        low, high = (read_number(field.text()) for field in (self.low, self.high))
        if low is None or high is None or not (low < high and math.isfinite(high - low)):
            self.refused.emit("the contrast takes two numbers, the lower one first")
        else:
            self._choose(self._display.between(low, high), False)

    def show_display(self, display: Display) -> None:
        if display != self._display:
            self._display = display
            self._show_ranges()

    def _show_ranges(self) -> None:
        display = self._display
        ranges = {
            r for r, pick in zip(display.ranges, display.picks, strict=True) if pick is not None
        }
        for field, ends in zip((self.low, self.high), zip(*ranges, strict=True), strict=True):
            field.setText(f"{ends[0]:.6g}" if len(set(ends)) == 1 else "")
            field.setPlaceholderText("varies")
            field.setCursorPosition(0)
