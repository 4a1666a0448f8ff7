"""The controls for what is shown: series, a slider for each axis, channel and contrast."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QSlider, QSpinBox, QToolBar, QWidget

from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.display.limit_fields import LimitFields
from tileloupe.gui.files.playback import FASTEST, Playback
from tileloupe.gui.files.showing import Showing
from tileloupe.gui.text import plain_label
from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.tiles.display import Display, needs_stretching
from tileloupe.tiles.metadata import Axis


class ImageBar(QToolBar):
    """It has only what the image calls for, and hides for a plain 8-bit one."""

    def __init__(self, showing: Showing, editor: DisplayEditor, playback: Playback) -> None:
        super().__init__("Image", movable=False)
        self._showing, self._editor, self._playback = showing, editor, playback
        self.sliders: list[QSlider] = []
        self.channel: QComboBox | None = None
        self._is_following = False
        showing.frame_changed.connect(self._show_position)
        editor.changed.connect(self._show_channel)

    def rebuild(self) -> None:
        showing, playback = self._showing, self._playback
        for action in self.actions():
            self.removeAction(action)
            if action is not playback.play:
                action.deleteLater()
        layout, notes = showing.source.stored_format, showing.stack.metadata
        if len(names := showing.series_names) > 1:
            self.series = self._choice("Series", names, showing.series)
            # Queued, since the box itself is replaced.
            self.series.activated.connect(showing.show_series, Qt.ConnectionType.QueuedConnection)
        self.sliders = [
            self._slider(number, axis) for number, axis in enumerate(showing.stack.axes)
        ]
        self._show_position()
        if self.sliders:
            self.addAction(playback.play)
            self.rate = QSpinBox(minimum=1, maximum=FASTEST, value=playback.rate, suffix=" fps")
            self.rate.setToolTip("The most frames a second. None is ever left out.")
            self.rate.valueChanged.connect(playback.set_rate)
            self.addWidget(self.rate)
        self.channel = None
        if layout.colour_channels > (3 if notes.is_rgb else 1):
            names = showing.channel_names[: layout.colour_channels]
            self.channel = self._choice("Show", ["Composite", *names], 0)
            self._show_channel(self._editor.display)
            self.channel.currentIndexChanged.connect(
                lambda index: self._editor.show_alone(index - 1 if index else None)
            )
        if notes.calibration:
            self.caution = plain_label(f"  Not applied: the calibration ({notes.calibration}) ")
            self.caution.setStyleSheet(WARNING_STYLE)
            self.addWidget(self.caution)
        self.setVisible(bool(self.actions()) or needs_stretching(layout))
        self.limits = LimitFields(self._editor)
        self.limits.set_channels(())
        self._add("Contrast", self.limits)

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

    def _slider(self, number: int, axis: Axis) -> QSlider:
        slider, place = (
            QSlider(Qt.Orientation.Horizontal),
            plain_label(f" 0 (0 to {axis.size - 1})"),
        )
        slider.setMaximum(axis.size - 1)
        slider.setMinimumWidth(60)
        slider.setMaximumWidth(160)
        slider.setToolTip("Playback and the keys , and . go along the slider that was moved last")
        self._add("Frame" if axis.name == "I" else axis.name, slider)
        self.addWidget(place)
        widest = f" {axis.size} (0 to {axis.size})"
        place.setMinimumWidth(place.fontMetrics().horizontalAdvance(widest))
        slider.valueChanged.connect(lambda index: place.setText(f" {index} (0 to {axis.size - 1})"))
        slider.valueChanged.connect(lambda: self._on_slid(number))
        return slider

    def _on_slid(self, axis: int) -> None:
        if not self._is_following:
            self._playback.axis = axis
            sizes = [each.size for each in self._showing.stack.axes]
            position = np.ravel_multi_index([slider.value() for slider in self.sliders], sizes)
            self._showing.show_position(int(position))

    def _show_position(self) -> None:
        self._is_following = True
        for slider, index in zip(self.sliders, self._showing.indices, strict=True):
            slider.setValue(index)
        self._is_following = False

    def _show_channel(self, display: Display) -> None:
        if self.channel:
            with QSignalBlocker(self.channel):
                self.channel.setCurrentIndex(0 if display.alone is None else display.alone + 1)
