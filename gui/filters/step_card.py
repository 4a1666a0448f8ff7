"""One filter of the chain, with its controls."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QFormLayout, QFrame, QHBoxLayout, QPushButton, QToolButton

from tileloupe.gui.filters.controls import Control, SliderControl, control_for
from tileloupe.gui.session.from_regions import OFFERS
from tileloupe.gui.text import plain_tooltip
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import Number
from tileloupe.kernels.chain.parameters.common import ENABLED
from tileloupe.kernels.chain.steps import Step, all_parameters


class StepCard(QFrame):
    """The card for one step of the chain, with its controls."""

    edited = Signal(str, str)
    """Carries a parameter's name and the text of its new value."""

    def __init__(self, declared: Filter) -> None:
        super().__init__()
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.switch = QCheckBox(declared.name)
        self.switch.setStyleSheet("QCheckBox { font-weight: bold }")
        self.switch.setToolTip(plain_tooltip(f"{declared.summary}. Untick to bypass it."))
        self.switch.clicked.connect(lambda on: self.edited.emit(ENABLED.name, str(on)))
        heading = QHBoxLayout()
        heading.setSpacing(0)
        heading.addWidget(self.switch, 1)
        self.up = _add_button(heading, "↑", "Apply earlier")
        self.down = _add_button(heading, "↓", "Apply later")
        self.remove = _add_button(heading, "✕", "Remove")

        form = QFormLayout(self)
        form.setContentsMargins(8, 4, 6, 6)
        form.setVerticalSpacing(3)
        form.addRow(heading)
        self.controls: dict[str, Control] = {}
        for parameter in (each for each in all_parameters(declared) if each is not ENABLED):
            control = self.controls[parameter.name] = control_for(parameter)
            control.asked.connect(partial(self.edited.emit, parameter.name))
            unit = parameter.unit if isinstance(parameter, Number) else ""
            form.addRow(f"{parameter.name} ({unit})" if unit else parameter.name, control)

        self._findable = [name for name in declared.finds if name in self.controls]
        self.freeze = QPushButton("Freeze", self)
        self.freeze.setToolTip("Keep these levels for other images. Type auto to find them again.")
        self.freeze.setVisible(bool(self._findable))
        if self._findable:
            form.addRow(self.freeze)
        self.from_region = QPushButton(OFFERS.get(declared, ""), self)
        self.from_region.setToolTip("Press M and drag a rectangle, or L and drag a line, first")
        self.from_region.setVisible(declared in OFFERS)
        if declared in OFFERS:
            form.addRow(self.from_region)

    def show_step(self, step: Step, image: ImageInfo, earlier: Step | None = None) -> None:
        """Given the `earlier` one on show, only what differs from it."""
        self.switch.setChecked(step.is_enabled)
        for index, (parameter, value) in enumerate(step.settings.items()):
            control = self.controls.get(parameter.name)
            if control and not (earlier and earlier.values[index] == value):
                control.show_value(value, image)

    def show_found(self, measured: Step, image: ImageInfo) -> None:
        found = {name: value for name, value in measured.found if name in self._findable}
        self.freeze.setEnabled(bool(found))
        levels = " to ".join(f"{value:.6g}" for value in found.values())
        self.freeze.setText(f"Freeze at {levels}" if found else "Freeze")
        for name, value in found.items():
            if isinstance(control := self.controls[name], SliderControl):
                control.show_on_slider(value, image)


def _add_button(layout: QHBoxLayout, symbol: str, meaning: str) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setText(symbol)
    button.setToolTip(meaning)
    button.setAccessibleName(meaning)
    layout.addWidget(button)
    return button
