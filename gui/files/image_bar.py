"""The controls for what is shown: series, a slider for each axis, channel and contrast."""

from operator import attrgetter

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QSlider, QSpinBox, QToolBar, QWidget

from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.display.limit_fields import LimitFields
from tileloupe.gui.files.playback import FASTEST, Playback
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.text import plain_label
from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.tiles.display import needs_stretching
from tileloupe.tiles.metadata import Axis


class ImageBar(QToolBar):
    """The bar above the canvas. It has only what the image calls for, and may be hidden."""

    def __init__(
        self,
        store: SessionStore,
        status: Watched[Status],
        editor: DisplayEditor,
        playback: Playback,
    ) -> None:
        super().__init__("Image", movable=False)
        self._store, self._editor, self._playback = store, editor, playback
        self.sliders: list[QSlider] = []
        self.channel: QComboBox | None = None
        self._is_following = False
        store.watch(attrgetter("shown.series_id"), self._rebuild)
        store.watch(attrgetter("shown.position"), self._show_position)
        status.watch(attrgetter("contrast.display"), self._show_display)

    def _rebuild(self) -> None:
        cursor, playback = self._store.session.shown, self._playback
        for action in self.actions():
            self.removeAction(action)
            if action is not playback.play:
                action.deleteLater()
        layout, notes = cursor.source.stored_format, cursor.stack.metadata
        if len(names := cursor.series_names) > 1:
            self.series = self._choice("Series", names, cursor.series)
            # Queued, since the box itself is replaced.
            self.series.activated.connect(self._show_series, Qt.ConnectionType.QueuedConnection)
        self.sliders = [self._slider(number, axis) for number, axis in enumerate(cursor.stack.axes)]
        self._show_position()
        if self.sliders:
            self.addAction(playback.play)
            self.rate = QSpinBox(minimum=1, maximum=FASTEST, value=playback.rate, suffix=" fps")
            self.rate.setToolTip("The most frames a second. None is ever left out.")
            self.rate.valueChanged.connect(playback.set_rate)
            self.addWidget(self.rate)
        self.channel = None
        if layout.colour_channels > (3 if notes.is_rgb else 1):
            names = cursor.channel_names[: layout.colour_channels]
            self.channel = self._choice("Show", ["Composite", *names], 0)
            self.channel.currentIndexChanged.connect(
                lambda index: self._editor.show_alone(index - 1 if index else None)
            )
        if notes.calibration:
            self.caution = plain_label(f"  Not applied: the calibration ({notes.calibration}) ")
            self.caution.setStyleSheet(WARNING_STYLE)
            self.addWidget(self.caution)
        self.setVisible(bool(self.actions()) or needs_stretching(layout))
        self.limits = LimitFields(self._editor)
        self._add("Contrast", self.limits)
        self._show_display()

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
            sizes = [each.size for each in self._store.session.shown.stack.axes]
            position = np.ravel_multi_index([slider.value() for slider in self.sliders], sizes)
            self._store.set(self._store.session.at_shown_position(int(position)))

    def _show_position(self) -> None:
        self._is_following = True
        for slider, index in zip(self.sliders, self._store.session.shown.indices, strict=True):
            slider.setValue(index)
        self._is_following = False

    def _show_series(self, series: int) -> None:
        self._store.set(self._store.session.in_series(series))

    def _show_display(self) -> None:
        self.limits.show_channels()
        if self.channel:
            alone = self._editor.display.alone
            with QSignalBlocker(self.channel):
                self.channel.setCurrentIndex(0 if alone is None else alone + 1)
