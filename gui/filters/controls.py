"""What all controls for a parameter share, and the controls for numbers, words and files."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.files.opener import FILE_TYPES
from tileloupe.gui.filters.parts import tool_button
from tileloupe.gui.filters.slider_scale import NumberScale
from tileloupe.gui.filters.step_inputs import StepInput
from tileloupe.gui.text import menu_text, plain_tooltip
from tileloupe.kernels.chain.parameters import (
    AxisName,
    Choice,
    File,
    Number,
    Parameter,
    SideFile,
    StainSet,
)
from tileloupe.kernels.statistics.distribution import Distribution


class Control(QWidget):
    """The text field for one parameter. It reports each entry, and shows the value it is given."""

    asked = Signal(str)

    def __init__(self, parameter: Parameter, name: str) -> None:
        """`name` is what a screen reader calls it."""
        super().__init__()
        self.parameter = parameter
        self.gesture: object = None
        """The same for all that one drag asks for."""
        self.editor: QWidget | None = None
        """A part that needs the card's whole width, below the control's own row."""
        self.field = QLineEdit()
        self.field.setAccessibleName(name)
        self.field.editingFinished.connect(self._ask_if_edited)
        self.row = QHBoxLayout(self)
        self.row.setContentsMargins(0, 0, 0, 0)
        self.row.addWidget(self.field)
        self.setToolTip(plain_tooltip(f"{parameter.help}: {parameter.expects}".lstrip(": ")))

    @property
    def is_needed(self) -> bool:
        """False if this image leaves nothing to choose."""
        return True

    def _ask_if_edited(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            self.asked.emit(self.field.text())

    def show_input(self, given: StepInput) -> None:
        """It comes before the first value."""

    def show_distribution(self, found: Distribution | None) -> None:
        """Of the step's input."""

    def show_value(self, value: Any) -> None:
        self.field.setText(self.parameter.text(value))
        self.field.setCursorPosition(0)


class DrawnControl(Control):
    """The base of the controls that have a chart or a grid. A button shows the value as text."""

    def __init__(self, parameter: Parameter, name: str, drawing: QWidget) -> None:
        super().__init__(parameter, name)
        self.row.removeWidget(self.field)
        self.field.hide()
        self.as_text = tool_button("Text", f"{name} as text", "Type, copy or paste it as text")
        self.as_text.setCheckable(True)
        self.as_text.toggled.connect(self.field.setVisible)
        self.row.addStretch()
        self.row.addWidget(self.as_text)
        self.editor = QWidget()
        self.column = QVBoxLayout(self.editor)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(3)
        self.column.addWidget(self.field)
        self.column.addWidget(drawing)


class ValueSlider(QSlider):
    """A slider that takes the wheel only once clicked, so that scrolling changes no value."""

    def __init__(self, steps: int, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName(name)
        self.setRange(0, steps)
        self.setSingleStep(max(steps // 100, 1))
        self.setPageStep(max(steps // 10, 1))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.hasFocus():
            super().wheelEvent(event)
        else:
            event.ignore()


class SliderControl(Control):
    """The base of the controls that have a slider and a short text field."""

    def __init__(self, parameter: Parameter, name: str, slider: ValueSlider) -> None:
        super().__init__(parameter, name)
        self.slider = slider
        slider.sliderPressed.connect(lambda: setattr(self, "gesture", object()))
        slider.sliderReleased.connect(lambda: setattr(self, "gesture", None))
        self._least_width = self.fontMetrics().horizontalAdvance("0" * 10)
        self.field.setFixedWidth(self._least_width)
        self.field.setAlignment(Qt.AlignmentFlag.AlignRight)

    def show_value(self, value: Any) -> None:
        self.field.setText(text := self.parameter.text(value))
        self.field.setCursorPosition(0)
        wanted = self.fontMetrics().horizontalAdvance(f"{text}00")
        if wanted > self.field.width() or not self.slider.isSliderDown():
            self.field.setFixedWidth(max(wanted, self._least_width))


class NumberControl(SliderControl):
    """The control for a number: a slider beside the text field."""

    def __init__(self, parameter: Number, name: str) -> None:
        self._scale = NumberScale(parameter)
        super().__init__(parameter, name, ValueSlider(self._scale.steps, name))
        self.slider.valueChanged.connect(lambda step: self.asked.emit(self._scale.text_at(step)))
        self.row.insertWidget(0, self.slider, 1)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        # Several steps can round to one value, and the handle must not jump between them.
        if value is not None and self.field.text() != self._scale.text_at(self.slider.value()):
            with QSignalBlocker(self.slider):
                self.slider.setValue(self._scale.step_of(value))


class ChoiceBox(QComboBox):
    """A list that never takes the wheel, so that scrolling through the cards changes no value."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()

    def hidePopup(self) -> None:
        """After a choice, a tool's letter would otherwise be typed into an editable one."""
        was_open = self.view().isVisible()
        super().hidePopup()
        if was_open and self.isEditable():
            self.clearFocus()


class ChoiceControl(Control):
    """The control for one of a few words: a list in place of the text field."""

    def __init__(self, parameter: Choice, name: str) -> None:
        super().__init__(parameter, name)
        self.field.hide()
        self.box = ChoiceBox()
        self.box.setAccessibleName(name)
        self.box.addItems(parameter.choices)
        self.box.textActivated.connect(self.asked)
        self.row.addWidget(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setCurrentText(value)


class AxisControl(Control):
    """The control for an axis of a stack: a list of those that the step is given."""

    def __init__(self, parameter: AxisName, name: str) -> None:
        super().__init__(parameter, name)
        self.field.hide()
        self._labels: dict[str, str] = {}
        self.box = ChoiceBox()
        self.box.setAccessibleName(name)
        self.box.activated.connect(lambda at: self.asked.emit(self.box.itemData(at)))
        self.row.addWidget(self.box)

    def show_input(self, given: StepInput) -> None:
        self._labels = {
            name: f"{size} frames" if name == "I" else f"{name} ({size} frames)"
            for name, size in given.axes
        }

    def show_value(self, value: str | None) -> None:
        """A recipe may name an axis that this image lacks."""
        chosen = self.parameter.text(value)
        self.box.clear()
        for word in dict.fromkeys([self.parameter.text(None), *self._labels, chosen]):
            self.box.addItem(self._labels.get(word, word), word)
        self.box.setCurrentIndex(self.box.findData(chosen))


class StainControl(Control):
    """The control for a set of stains: a list of the named sets, into which vectors are typed."""

    def __init__(self, parameter: StainSet, name: str) -> None:
        super().__init__(parameter, name)
        self.row.removeWidget(self.field)
        self.box = ChoiceBox(insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.box.setAccessibleName(name)
        self.box.setLineEdit(self.field)
        self.field.setCompleter(None)  # type: ignore[arg-type]
        self.box.addItems(parameter.names)
        self.box.textActivated.connect(self.asked)
        self.row.addWidget(self.box)

    def show_value(self, value: Any) -> None:
        self.box.setCurrentIndex(self.box.findText(self.parameter.text(value)))
        super().show_value(value)


class FileControl(Control):
    """The control for a file: a button with its name that picks another, and one that clears it."""

    def __init__(self, parameter: File, name: str) -> None:
        super().__init__(parameter, name)
        self.field.hide()
        self._file: SideFile | None = None
        self._folder = Path()
        self.browse = QPushButton()
        self.browse.setAccessibleName(f"Choose {name}")
        self.browse.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.browse.clicked.connect(self._ask_for_file)
        self.clear = tool_button("✕", f"Clear {name}", "Use no file")
        self.clear.setAutoRaise(True)
        self.clear.clicked.connect(lambda: self.asked.emit(""))
        self.row.setSpacing(0)
        self.row.addWidget(self.browse, 1)
        self.row.addWidget(self.clear)

    def _ask_for_file(self) -> None:
        folder = self._file.path.parent if self._file else self._folder
        if name := ask_for_image(self, self.parameter, folder):
            self.asked.emit(name)

    def show_input(self, given: StepInput) -> None:
        self._folder = given.folder

    def show_value(self, value: SideFile | None) -> None:
        self._file = value
        self.browse.setToolTip(plain_tooltip(self.parameter.text(value)))
        self.clear.setEnabled(bool(value))
        self._show_name()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_name()

    def _show_name(self) -> None:
        metrics, name = self.fontMetrics(), self._file.path.name if self._file else "Choose a file…"
        room = self.browse.width() - metrics.horizontalAdvance("00")
        self.browse.setText(menu_text(metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)))


def ask_for_image(parent: QWidget, parameter: Parameter, folder: Path) -> str:
    """Empty if the user cancels."""
    return QFileDialog.getOpenFileName(parent, parameter.help, str(folder), FILE_TYPES)[0]
