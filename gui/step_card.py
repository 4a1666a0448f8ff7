"""One filter of the chain, with its controls."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QFrame, QHBoxLayout, QToolButton

from tileloupe.gui.controls import ParameterControl
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.kernels.chain import Step
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.parameters import Number
from tileloupe.tiles.pixels import PixelFormat


class StepCard(QFrame):
    edited = Signal(str, str)
    """Carries a parameter's name and the text of its new value."""

    def __init__(self, declared: Filter) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.StyledPanel)
        title = plain_label(declared.name)
        title.setStyleSheet("font-weight: bold")
        title.setToolTip(plain_tooltip(declared.summary))
        heading = QHBoxLayout()
        heading.setSpacing(0)
        heading.addWidget(title, 1)
        self.up = _add_button(heading, "↑", "Apply earlier")
        self.down = _add_button(heading, "↓", "Apply later")
        self.remove = _add_button(heading, "✕", "Remove")

        form = QFormLayout(self)
        form.setContentsMargins(8, 4, 6, 6)
        form.setVerticalSpacing(3)
        form.addRow(heading)
        self.controls: dict[str, ParameterControl] = {}
        for parameter in declared.parameters:
            control = self.controls[parameter.name] = ParameterControl(parameter)
            control.asked.connect(partial(self.edited.emit, parameter.name))
            unit = (
                f" ({parameter.unit})" if isinstance(parameter, Number) and parameter.unit else ""
            )
            form.addRow(parameter.name + unit, control)

    def show_step(self, step: Step, pixel_format: PixelFormat) -> None:
        for control, value in zip(self.controls.values(), step.values, strict=True):
            control.show_value(value, pixel_format)


def _add_button(layout: QHBoxLayout, symbol: str, meaning: str) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setText(symbol)
    button.setToolTip(meaning)
    button.setAccessibleName(meaning)
    layout.addWidget(button)
    return button
