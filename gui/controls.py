"""The control for one parameter, built from its declaration."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QSlider, QWidget

from tileloupe.gui.text import plain_tooltip
from tileloupe.kernels.parameters import Intensity, Number, Parameter, Percent, Value
from tileloupe.kernels.syntax import format_value
from tileloupe.tiles.pixels import PixelFormat

_STEPS = 1000


class ParameterControl(QWidget):
    """A slider and a field. It reports what was asked for, and shows what it is then given."""

    asked = Signal(str)

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._parameter = parameter
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _STEPS)
        self.slider.setSingleStep(_STEPS // 100)
        self.slider.setPageStep(_STEPS // 10)
        self.slider.valueChanged.connect(lambda step: self.asked.emit(self._text_at(step)))
        self.field = QLineEdit()
        self.field.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 8))
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.field.editingFinished.connect(lambda: self.asked.emit(self.field.text()))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.slider, 1)
        layout.addWidget(self.field)
        self.setToolTip(plain_tooltip(parameter.help))

    def show_value(self, value: Value, pixel_format: PixelFormat) -> None:
        text = format_value(value)
        self.field.setText(text)
        # Several steps can round to one value, and the handle must not jump between them.
        if text != self._text_at(self.slider.value()):
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(self._share_of(value, pixel_format) * _STEPS))

    def _text_at(self, step: int) -> str:
        parameter, share = self._parameter, step / _STEPS
        if isinstance(parameter, Intensity):
            return format_value(Percent(round(share * 100, 1)))
        span = parameter.maximum - parameter.minimum
        value = parameter.minimum + span * share ** _curvature(parameter)
        return format_value(float(f"{round(value, 3):.3g}"))

    def _share_of(self, value: Value, pixel_format: PixelFormat) -> float:
        parameter = self._parameter
        resolved = parameter.resolve(value, pixel_format, 0)
        if isinstance(parameter, Intensity):
            share = (resolved - pixel_format.black) / (pixel_format.white - pixel_format.black)
            return min(max(share, 0), 1)
        share = (resolved - parameter.minimum) / (parameter.maximum - parameter.minimum)
        return float(share ** (1 / _curvature(parameter)))


def _curvature(parameter: Number) -> int:
    """A default near the low end marks a range whose small values need most of the travel."""
    default_share = (parameter.default - parameter.minimum) / (
        parameter.maximum - parameter.minimum
    )
    return 3 if default_share < 0.2 else 1
