"""The control for an intensity: a slider that spans its step's input, over that histogram."""

from typing import Any

from PySide6.QtCore import QEvent, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QPalette, QPixmap, QResizeEvent
from PySide6.QtWidgets import QLabel, QSizePolicy, QVBoxLayout

from tileloupe.gui.filters.controls import SliderControl, ValueSlider
from tileloupe.gui.filters.histogram_painting import axis_text, draw_histogram
from tileloupe.gui.filters.parts import faint, small_font
from tileloupe.gui.filters.slider_scale import FINE_STEPS, IntensityScale
from tileloupe.gui.filters.step_inputs import StepInput
from tileloupe.gui.text import plain_label
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Intensity, Percent
from tileloupe.kernels.statistics.distribution import Distribution

_HANDLE_WIDTH, _HISTOGRAM_HEIGHT, _PLAIN_HEIGHT = 6, 32, 16
_STYLE = f"""
QSlider {{ background: transparent }}
QSlider::groove {{ background: transparent; border: none }}
QSlider::handle {{ width: {_HANDLE_WIDTH}px; border-radius: 2px; background: palette(highlight) }}
QSlider::handle:hover {{ background: palette(link) }}
QSlider::handle:focus {{ background: palette(text) }}
"""
_RENEWING_EVENTS = QEvent.Type.PaletteChange, QEvent.Type.DevicePixelRatioChange


class _JumpingSlider(ValueSlider):
    """A slider whose handle comes to a click, since its place in the histogram is the point."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.LeftButton:
            return
        self.setSliderDown(True)
        room = self.width() - _HANDLE_WIDTH
        handle = room * self.value() / self.maximum()
        if not 0 <= event.position().x() - handle <= _HANDLE_WIDTH:
            self.setValue(round((event.position().x() - _HANDLE_WIDTH / 2) / room * self.maximum()))
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not event.buttons():
            self.setSliderDown(False)


class _Track(QLabel):
    """What lies behind the slider. It is a pixmap, so that a slider's step paints no Python."""

    def __init__(self, slider: ValueSlider, has_histogram: bool) -> None:
        super().__init__()
        self._slider, self._has_histogram = slider, has_histogram
        self._ends: tuple[float, float] = 0, 1
        self._found: Distribution | None = None
        slider.setStyleSheet(_STYLE)
        slider.setFixedHeight(_HISTOGRAM_HEIGHT if has_histogram else _PLAIN_HEIGHT)
        self.setFont(small_font(self.font()))
        self.setFixedHeight(slider.height() + self.fontMetrics().height())
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, self.fontMetrics().height())
        column.addWidget(slider)

    def show_scale(self, scale: IntensityScale, found: Distribution | None) -> None:
        self._ends, self._found = (scale.low, scale.high), found
        self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() in _RENEWING_EVENTS:
            self._draw()

    def _draw(self) -> None:
        ratio, palette, (low, high) = self.devicePixelRatioF(), self.palette(), self._ends
        pixmap = QPixmap(self.size() * ratio)
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        plate, inset = QRectF(0, 0, self.width(), self._slider.height()), _HANDLE_WIDTH / 2
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(palette.color(QPalette.ColorRole.Base))
            margin = 0 if self._has_histogram else 5
            painter.drawRoundedRect(plate.adjusted(0, margin, 0, -margin), 2, 2)
            if self._found and self._has_histogram:
                area = plate.adjusted(inset, 2, -inset, 0)
                draw_histogram(painter, area, self._found, self._ends, faint(palette, 0.45))
            painter.setFont(self.font())
            painter.setPen(faint(palette, 0.7))
            for value, side in (
                (low, Qt.AlignmentFlag.AlignLeft),
                (high, Qt.AlignmentFlag.AlignRight),
            ):
                text = axis_text(value, high - low)
                painter.drawText(self.rect(), side | Qt.AlignmentFlag.AlignBottom, text)
        self.setPixmap(pixmap)


class IntensityControl(SliderControl):
    """The slider gives sample values. The field takes any value or percentage, and a note beside it
    says what a percentage comes to, and whether the value lies beyond the slider."""

    parameter: Intensity

    def __init__(self, parameter: Intensity, name: str) -> None:
        super().__init__(parameter, name, _JumpingSlider(FINE_STEPS, name))
        self.scale = IntensityScale(parameter, 0, 1)
        self._image: ImageInfo | None = None
        self._distribution: Distribution | None = None
        self._is_scale_due = False
        self._value: float | Percent | None = None
        self._found_level: float | None = None
        self._asked_text = ""
        self.editor = self._track = _Track(self.slider, not parameter.is_difference)
        self.note = plain_label()
        self.note.setFont(small_font(self.font()))
        self.note.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.note.setWordWrap(True)
        self.row.insertWidget(0, self.note, 1)
        self.slider.valueChanged.connect(self._ask_for_step)
        self.slider.sliderReleased.connect(self._rescale)

    def _ask_for_step(self, step: int) -> None:
        self._asked_text = self.scale.text_at(step)
        self.asked.emit(self._asked_text)

    def show_input(self, given: StepInput) -> None:
        if given.image != self._image:
            if self._image and self._image.format != given.image.format:
                self._distribution = None
            self._image, self._is_scale_due = given.image, True
            self._rescale()

    def show_distribution(self, found: Distribution | None) -> None:
        if found is not self._distribution:
            self._distribution, self._is_scale_due = found, True
            self._rescale()

    def _rescale(self) -> None:
        """Never under the hand: a drag goes on with the scale that it began on."""
        found, image = self._distribution, self._image
        if image and self._is_scale_due and not self.slider.isSliderDown():
            ends = (found.low, found.high) if found else (image.black, image.white)
            self.scale, self._is_scale_due = IntensityScale(self.parameter, *ends), False
            self._track.show_scale(self.scale, found)
            self._place_handle()

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        self._value = value
        # Several steps can round to one value, and the handle must not jump between them.
        if self.field.text() == self._asked_text:
            self.note.setText("")
        else:
            self._place_handle()

    def show_found(self, level: float | None) -> None:
        """The level that `auto` has come to, if that is known."""
        if level != self._found_level:
            self._found_level = level
            if self._value is None:
                self._place_handle()

    def _place_handle(self) -> None:
        self._asked_text, scale, notes = "", self.scale, []
        level = self.parameter.resolve(self._value, self._image) if self._image else None
        level = self._found_level if level is None else level
        if level is not None:
            with QSignalBlocker(self.slider):
                self.slider.setValue(scale.step_of(level))
            if self._value is None or (level and isinstance(self._value, Percent)):
                notes.append(f"= {level:.6g}" if abs(level) < 1e6 else f"= {level:.10g}")
            slack = (scale.high - scale.low) / 200  # The slider's own ends are rounded.
            if self._distribution and not scale.low - slack <= level <= scale.high + slack:
                side = "above" if level > scale.high else "below"
                notes.append(
                    "beyond the slider" if self.parameter.is_difference else f"{side} the histogram"
                )
        self.note.setText(", ".join(notes))
