"""The controls for channels: a tick box for each, where the image has several."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox

from tileloupe.gui.filters.controls import Control
from tileloupe.gui.filters.step_inputs import StepInput
from tileloupe.gui.filters.wrapping_row import WrappingRow
from tileloupe.gui.text import menu_text, plain_tooltip
from tileloupe.gui.theme import TICK_BOX_STYLE
from tileloupe.kernels.chain.declaration import Scope
from tileloupe.kernels.chain.parameters import Parameter
from tileloupe.kernels.chain.parameters.base import as_text
from tileloupe.kernels.chain.parameters.choices import find_channels
from tileloupe.kernels.chain.parameters.common import CHANNELS
from tileloupe.kernels.errors import FilterError

_MOST_BOXES, _LONGEST_NAME = 32, 20


class _TickBoxControl(Control):
    """The boxes give way to the text field for too many channels, or one that the image lacks."""

    def __init__(self, parameter: Parameter, name: str) -> None:
        super().__init__(parameter, name)
        self.boxes: list[QCheckBox] = []
        self._name, self._names = name, tuple[str, ...]()
        self._ticked: Sequence[int] | None = ()
        """None if the value does not suit the image."""
        self._box_row = WrappingRow(QSize(10, 2))
        self._box_row.setStyleSheet(f"QCheckBox{TICK_BOX_STYLE} QCheckBox {{ spacing: 2px }}")

    def _make_boxes(self, names: tuple[str, ...]) -> None:
        if names == self._names:
            return
        self._names, self.boxes, metrics = names, [], self.fontMetrics()
        room = metrics.horizontalAdvance("0" * _LONGEST_NAME)
        for channel, name in enumerate(names if 1 < len(names) <= _MOST_BOXES else ()):
            short = metrics.elidedText(
                name.partition(": ")[2] or name, Qt.TextElideMode.ElideRight, room
            )
            box = QCheckBox(menu_text(short))
            box.setAccessibleName(f"{self._name} {name}")
            box.setToolTip(plain_tooltip(name))
            box.clicked.connect(partial(self._toggle, channel))
            self.boxes.append(box)
        self._box_row.set_members(self.boxes)

    def _show_ticks(self, ticked: Sequence[int] | None) -> None:
        self._ticked = ticked
        for channel, box in enumerate(self.boxes):
            box.setChecked(channel in (ticked or ()))

    def _toggle(self, channel: int) -> None:
        before = self._ticked or ()
        after = (
            [each for each in before if each != channel]
            if channel in before
            else [*before, channel]
        )
        if after:
            self.asked.emit(self._text_for(after))
        else:  # A step needs a channel, so the last tick stays.
            self._show_ticks(self._ticked)

    def _text_for(self, channels: list[int]) -> str:
        return as_text(channels)


class ChannelChoiceControl(_TickBoxControl):
    """The control for the channels that a filter changes."""

    def __init__(self, scope: Scope, name: str) -> None:
        super().__init__(CHANNELS, name)
        self._scope = scope
        self._input: StepInput | None = None
        self.row.addWidget(self._box_row, 1)

    @property
    def is_needed(self) -> bool:
        return len(self._names) > 1 or self._ticked is None

    def show_input(self, given: StepInput) -> None:
        self._input, names = given, given.channel_names
        if self._scope is Scope.RGB:
            names = names[: len(self._scope.channels(given.image.format, None))]
        self._make_boxes(names)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        assert self._input
        image = self._input.image
        try:
            self._show_ticks(self._scope.channels(image.format, CHANNELS.resolve(value, image)))
        except FilterError:
            self._show_ticks(None)
        has_boxes = bool(self.boxes) and self._ticked is not None
        self._box_row.setVisible(has_boxes)
        self.field.setVisible(not has_boxes)

    def _text_for(self, channels: list[int]) -> str:
        """The usual ones are stored as `all`, which suits any other image too."""
        assert self._input
        usual = self._scope.channels(self._input.image.format, None)
        return "all" if set(channels) == set(usual) else as_text(sorted(channels))


class ChannelOrderControl(_TickBoxControl):
    """The control for a list of channels. A tick adds one at the end of the field's list."""

    def __init__(self, parameter: Parameter, name: str) -> None:
        super().__init__(parameter, name)
        self.editor = self._box_row

    def show_input(self, given: StepInput) -> None:
        self._make_boxes(given.channel_names)

    def show_value(self, value: Any) -> None:
        super().show_value(value)
        own_names = [name.partition(": ")[2] or name for name in self._names]
        try:
            self._show_ticks(find_channels(value, own_names))
        except FilterError:
            self._show_ticks(None)
