"""The controls for what is shown: series, axes, layer, channel, contrast and exposure."""

import textwrap
from operator import attrgetter

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QSlider, QSpinBox, QToolBar, QWidget

from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.display.exposure_field import ExposureField
from tileloupe.gui.display.limit_fields import LimitFields
from tileloupe.gui.files.playback import FASTEST, Playback
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.gui.theme import WARNING_STYLE
from tileloupe.tiles.colour import ColourSpace
from tileloupe.tiles.colour_layers import ChannelLayer, channel_layers
from tileloupe.tiles.metadata import Axis, Metadata

_CAUTION_LETTERS = 60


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
        self.series: QComboBox | None = None
        self.channel: QComboBox | None = None
        self.layer: QComboBox | None = None
        self.exposure: ExposureField | None = None
        self._layers: tuple[ChannelLayer, ...] = ()
        self._is_following = self._is_needed = self._is_covered = False
        store.watch(attrgetter("shown.series_id"), self._rebuild)
        store.watch(attrgetter("shown.position"), self._show_position)
        status.watch(attrgetter("contrast.display"), self._show_display)

    def set_covered(self, is_covered: bool) -> None:
        """It hides with the picture."""
        self._is_covered = is_covered
        self.setVisible(self._is_needed and not is_covered)

    def _rebuild(self) -> None:
        cursor, playback = self._store.session.shown, self._playback
        for action in self.actions():
            self.removeAction(action)
            if action is not playback.play:
                action.deleteLater()
        layout, notes = cursor.source.stored_format, cursor.stack.metadata
        self.series = None
        if len(names := cursor.series_names) > 1:
            self.series = self._choice("Series", names, cursor.series)
            # Queued, since the box itself is replaced.
            self.series.activated.connect(self._show_series, Qt.ConnectionType.QueuedConnection)
        self.sliders = [self._slider(number, axis) for number, axis in enumerate(cursor.stack.axes)]
        self._show_position()
        if self.sliders:
            self.addAction(playback.play)
            self.rate = QSpinBox(minimum=1, maximum=FASTEST, value=playback.rate, suffix=" fps")
            self.rate.setAccessibleName("Playback rate")
            self.rate.setToolTip("The most frames a second. None is ever left out.")
            self.rate.valueChanged.connect(playback.set_rate)
            self.addWidget(self.rate)
        self.layer = self.channel = self.exposure = None
        self._layers = channel_layers(layout, notes)
        if len(self._layers) > 1:
            self.layer = self._choice("Layer", [each.name for each in self._layers], 0, 22)
            self.layer.setPlaceholderText("no one layer")
            self.layer.activated.connect(lambda index: self._editor.show_layer(self._layers[index]))
        if layout.colour_channels > (3 if notes.is_rgb else 1):
            names = cursor.channel_names[: layout.colour_channels]
            self.channel = self._choice("Show", ["Composite", *names], 0)
            self.channel.currentIndexChanged.connect(
                lambda index: self._editor.show_alone(index - 1 if index else None)
            )
        unapplied = [f"Not applied: {each}" for each in _not_applied(notes)]
        if text := "; ".join([*unapplied, *notes.cautions]):
            self.caution = plain_label(textwrap.shorten(text, _CAUTION_LETTERS, placeholder="…"))
            self.caution.setToolTip(plain_tooltip(text))
            self.caution.setStyleSheet(WARNING_STYLE)
            self.addWidget(self.caution)
        self._is_needed = bool(self.actions()) or layout.dtype != np.uint8
        self.set_covered(self._is_covered)
        self.limits = LimitFields(self._editor)
        self._add("Contrast", self.limits)
        conversion = ColourSpace.of(notes).conversion
        if notes.is_linear or (conversion and conversion.is_linear):
            self.exposure = ExposureField(self._editor)
            self._add("Exposure", self.exposure)
        self._show_display()

    def _add(self, label: str, widget: QWidget) -> None:
        self.addWidget(plain_label(f"  {label} "))
        widget.setAccessibleName(label)
        self.addWidget(widget)

    def _choice(self, label: str, names: list[str], current: int, letters: int = 12) -> QComboBox:
        box = QComboBox(minimumContentsLength=min(max(map(len, names)), letters))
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
        slider.setToolTip(
            "Playback, Left, Right and Ctrl+wheel go along the slider that was moved last"
        )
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
        if self.series and self.sender() is self.series:  # Another file may have come meanwhile.
            self._store.set(self._store.session.in_series(series))

    def _show_display(self) -> None:
        self.limits.show_channels()
        if self.exposure:
            self.exposure.show_exposure()
        if self.layer:
            shown = self._editor.display.layer
            self.layer.setCurrentIndex(self._layers.index(shown) if shown in self._layers else -1)
        if self.channel:
            alone = self._editor.display.alone
            with QSignalBlocker(self.channel):
                self.channel.setCurrentIndex(0 if alone is None else alone + 1)


def _not_applied(notes: Metadata) -> list[str]:
    found = [f"the calibration ({notes.calibration})"] if notes.calibration else []
    if fault := ColourSpace.of(notes).fault:
        found.append(fault)
    if any(each.startswith("the ICC profile for") for each in notes.dropped):
        found.append(f"the ICC profile, which is not for {'RGB' if notes.is_rgb else 'grey'}")
    return found
