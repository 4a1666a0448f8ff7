"""One filter of the chain, with its controls."""

from functools import partial
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFormLayout, QFrame, QPushButton, QVBoxLayout, QWidget

from tileloupe.gui.filters.card_heading import CardHeading
from tileloupe.gui.filters.channel_control import ChannelChoiceControl
from tileloupe.gui.filters.control_choice import control_for
from tileloupe.gui.filters.controls import Control
from tileloupe.gui.filters.intensity_control import IntensityControl
from tileloupe.gui.filters.parts import small_font
from tileloupe.gui.filters.step_inputs import StepInput, has_intensities
from tileloupe.gui.session.from_regions import OFFERS
from tileloupe.gui.text import plain_label
from tileloupe.kernels.chain.parameters import Curve, Intensity, Matrix, Number, Parameter, SideFile
from tileloupe.kernels.chain.parameters.common import CHANNELS, ENABLED
from tileloupe.kernels.chain.steps import Step, all_parameters
from tileloupe.kernels.statistics.distribution import Distribution
from tileloupe.tiles.affine import Affine


class StepCard(QFrame):
    """The card for one step of the chain, with its controls. Folded, it lists their values."""

    edited = Signal(str, str)
    """Carries a parameter's name and the text of its new value."""

    def __init__(self, step: Step) -> None:
        super().__init__()
        self.step, self.is_folded, declared = step, False, step.filter
        self._input: StepInput | None = None
        self.setFrameShape(QFrame.Shape.StyledPanel)
        self.setAutoFillBackground(True)  # While it is dragged, it lies over the others.
        self.setAccessibleName(declared.name)
        self.heading = heading = CardHeading(declared)
        self.switch, self.up, self.down = heading.switch, heading.up, heading.down
        self.remove = heading.remove
        self.switch.clicked.connect(lambda on: self.edited.emit(ENABLED.name, str(on)))
        heading.fold.clicked.connect(lambda: self.set_folded(not self.is_folded))
        self.summary, self._body, self.note = plain_label(), QWidget(), plain_label()
        for label in (self.summary, self.note):
            label.setFont(small_font(self.font()))
            label.setWordWrap(True)
            label.setMinimumWidth(1)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 2, 6, 4)
        column.setSpacing(1)
        for part in (heading, self.summary, self._body, self.note):
            column.addWidget(part)

        self._form = form = QFormLayout(self._body)
        form.setContentsMargins(0, 0, 0, 0)
        form.setVerticalSpacing(3)
        self.controls: dict[str, Control] = {}
        for parameter in (each for each in all_parameters(declared) if each is not ENABLED):
            self._add_control(parameter)

        self._findable = [name for name in declared.finds if name in self.controls]
        self.freeze = QPushButton("Freeze", self._body)
        self.freeze.setToolTip("Keep these levels for other images. Type auto to find them again.")
        self.freeze.setVisible(bool(self._findable))
        if self._findable:
            form.addRow(self.freeze)
        self.from_region = QPushButton(OFFERS.get(declared, ""), self._body)
        self.from_region.setToolTip("Press M and drag a rectangle, or L and drag a line, first")
        self.from_region.setVisible(declared in OFFERS)
        if declared in OFFERS:
            form.addRow(self.from_region)
        self.set_folded(False)
        self.note.hide()

    def _add_control(self, parameter: Parameter) -> None:
        declared = self.step.filter
        name = f"{declared.name} {parameter.name}"
        control: Control
        if parameter is CHANNELS:
            control = ChannelChoiceControl(declared.scope, name)
        elif isinstance(parameter, Intensity) and not has_intensities(declared):
            control = Control(parameter, name)
        else:
            control = control_for(parameter, name)
        self.controls[parameter.name] = control
        control.asked.connect(partial(self.edited.emit, parameter.name))
        unit = parameter.unit if isinstance(parameter, Number) else ""
        self._form.addRow(f"{parameter.name} ({unit})" if unit else parameter.name, control)
        if control.editor:
            self._form.addRow(control.editor)

    def set_folded(self, is_folded: bool) -> None:
        self.is_folded = is_folded
        self._body.setVisible(not is_folded)
        self.heading.fold.setText("▸" if is_folded else "▾")
        self._show_summary()

    def _show_summary(self) -> None:
        settings = self.step.settings.items() if self.is_folded else ()
        self.summary.setText(", ".join(filter(None, (_brief(*each) for each in settings))))
        self.summary.setVisible(bool(self.summary.text()))

    def show_input(self, given: StepInput) -> bool:
        """Say whether it is another than before."""
        if given == self._input:
            return False
        self._input = given
        for control in self.controls.values():
            control.show_input(given)
        self.show_step(self.step, anew=True)
        return True

    def show_distribution(self, found: Distribution | None) -> None:
        for control in self.controls.values():
            control.show_distribution(found)

    def show_step(self, step: Step, anew: bool = False) -> None:
        """Only the values that have changed, unless `anew`. It must have been shown its input."""
        earlier, self.step = self.step, step
        self.switch.setChecked(step.is_enabled)
        for control, old, new in zip(
            self.controls.values(), earlier.values, step.values, strict=False
        ):
            if anew or old != new:
                control.show_value(new)
                if control.parameter is CHANNELS:
                    self._show_channel_row(control)
        if self.is_folded:
            self._show_summary()
        if step.filter.caution:
            self._show_note(step.caution)

    def show_shift(self, shift: Affine | None) -> None:
        """The one that the step has found for the frame on show."""
        if shift is None:
            self._show_note("")
        elif shift.x0 or shift.y0:
            self._show_note(f"Shifted by {shift.x0:g} across and {shift.y0:g} down")
        else:
            self._show_note("No shift was found. If there is one, try the other match.")

    def _show_note(self, text: str) -> None:
        self.note.setText(text)
        self.note.setVisible(bool(text))

    def _show_channel_row(self, control: Control) -> None:
        self._form.setRowVisible(control, control.is_needed)
        self.heading.fold.setEnabled(len(self.controls) > 1 or control.is_needed or self.is_folded)

    def show_found(self, measured: Step) -> None:
        found = {name: value for name, value in measured.found if name in self._findable}
        self.freeze.setEnabled(bool(found))
        levels = " to ".join(f"{value:.6g}" for value in found.values())
        self.freeze.setText(f"Freeze at {levels}" if found else "Freeze")
        for name in self._findable:
            if isinstance(control := self.controls[name], IntensityControl):
                control.show_found(found.get(name))


def _brief(parameter: Parameter, value: Any) -> str:
    """Empty for a value that says nothing, such as all channels."""
    if parameter is ENABLED or (parameter is CHANNELS and value is None):
        return ""
    if isinstance(parameter, Curve):
        return f"{len(value)} points"
    if isinstance(parameter, Matrix):
        return f"{len(value)} by {len(value[0])}"
    text = value.path.name if isinstance(value, SideFile) else parameter.text(value)
    return f"{parameter.name}\N{NO-BREAK SPACE}{text}" if text else ""
