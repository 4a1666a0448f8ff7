"""The control for one parameter, built from its declaration."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QSlider,
    QToolButton,
    QWidget,
)

from tileloupe.gui.filters.slider_scale import SliderScale
from tileloupe.gui.text import plain_tooltip
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Choice, File, Intensity, Number, Parameter


class Control(QWidget):
    """The text field for one parameter. It reports each entry, and shows the value it is given."""

    asked = Signal(str)

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self.parameter = parameter
        self.gesture: object = None
        """The same for all that one drag asks for."""
        self.field = QLineEdit()
        self.field.editingFinished.connect(self._ask_if_edited)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.addWidget(self.field)
        self.setToolTip(plain_tooltip(f"{parameter.help}: {parameter.expects}".lstrip(": ")))

    def _ask_if_edited(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            self.asked.emit(self.field.text())

    def show_value(self, value: Any, image: ImageInfo) -> None:
        self.field.setText(self.parameter.text(value))
        self.field.setCursorPosition(0)


class _Slider(QSlider):
    """A slider that takes the wheel only once clicked, so that scrolling changes no value."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class SliderControl(Control):
    """The control for a number: a slider beside the text field."""

    def __init__(self, parameter: Number | Intensity) -> None:
        super().__init__(parameter)
        self._scale = SliderScale(parameter)
        self.slider = _Slider()
        self.slider.setRange(0, self._scale.steps)
        self.slider.setSingleStep(max(self._scale.steps // 100, 1))
        self.slider.setPageStep(max(self._scale.steps // 10, 1))
        self.slider.valueChanged.connect(lambda step: self.asked.emit(self._scale.text_at(step)))
        self.slider.sliderPressed.connect(lambda: setattr(self, "gesture", object()))
        self.slider.sliderReleased.connect(lambda: setattr(self, "gesture", None))
        self.field.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 10))
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.row.insertWidget(0, self.slider, 1)

    def show_value(self, value: Any, image: ImageInfo) -> None:
        super().show_value(value, image)
        # Several steps can round to one value, and the handle must not jump between them.
        if self.field.text() != self._scale.text_at(self.slider.value()):
            self.show_on_slider(value, image)

    def show_on_slider(self, value: Any, image: ImageInfo) -> None:
        if not (value is None or isinstance(value, str)):  # A word, such as auto.
            with QSignalBlocker(self.slider):
                self.slider.setValue(self._scale.step_of(value, image))


class _ChoiceBox(QComboBox):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling through the cards changes no value."""
        event.ignore()


class ChoiceControl(Control):
    """The control for one of a few words: a list in place of the text field."""

    def __init__(self, parameter: Choice) -> None:
        super().__init__(parameter)
        self.field.hide()
        self.box = _ChoiceBox()
        self.box.addItems(parameter.choices)
        self.box.textActivated.connect(self.asked)
        self.row.addWidget(self.box)

    def show_value(self, value: Any, image: ImageInfo) -> None:
        super().show_value(value, image)
        self.box.setCurrentText(value)


class FileControl(Control):
    """The control for a file name: the text field with a button to browse."""

    def __init__(self, parameter: File) -> None:
        super().__init__(parameter)
        self.field.setPlaceholderText("none")
        self.browse = QToolButton()
        self.browse.setText("…")
        self.browse.clicked.connect(self._ask_for_file)
        self.row.addWidget(self.browse)

    def _ask_for_file(self) -> None:
        folder = str(Path(self.field.text()).parent)
        if name := QFileDialog.getOpenFileName(self, self.parameter.help, folder)[0]:
            self.asked.emit(name)

    def show_value(self, value: Any, image: ImageInfo) -> None:
        self.field.setText(self.parameter.text(value))  # With its end, the file's name, in view.


def control_for(parameter: Parameter) -> Control:
    if isinstance(parameter, Number | Intensity):
        return SliderControl(parameter)
    if isinstance(parameter, Choice):
        return ChoiceControl(parameter)
    return FileControl(parameter) if isinstance(parameter, File) else Control(parameter)
