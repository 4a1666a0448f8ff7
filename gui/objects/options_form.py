"""The controls for what counts as an object."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QWidget

from tileloupe.gui.filters.control_choice import control_for
from tileloupe.gui.filters.step_inputs import StepInput
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.text import form_row
from tileloupe.kernels.chain.parameters.choices import find_channels
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.objects.options import PARAMETERS, ObjectOptions
from tileloupe.kernels.statistics.regions import Region

_BY_NAME = {each.name: each for each in PARAMETERS}
_LABELS = {"split": "Split (px)", "min_area": "Least area", "from_labels": "Label image"}
_SWITCHES = {"fill_holes": "Fill holes", "exclude_edges": "Not on the edge"}


class OptionsForm(QWidget):
    """The view of the session's options for objects. The histogram has their limits."""

    refused = Signal(str)

    def __init__(self, store: SessionStore) -> None:
        super().__init__()
        self._store = store
        self.controls = {name: control_for(_BY_NAME[name], text) for name, text in _LABELS.items()}
        self.switches = {name: QCheckBox(text) for name, text in _SWITCHES.items()}
        self.corners = QCheckBox("Join at corners")
        self.channel, self.inside = QComboBox(), QComboBox()
        self.channel.setAccessibleName("Channel")
        self.inside.setAccessibleName("Inside")
        self._shown: object = None
        self._channel_names: list[str] = []
        self._areas: list[tuple[Region, ...]] = []
        for name, control in self.controls.items():
            control.asked.connect(partial(self._ask, name))
        for name, switch in self.switches.items():
            switch.setToolTip(_BY_NAME[name].help)
            switch.clicked.connect(lambda is_on, name=name: self._ask(name, is_on))
        self.corners.setToolTip("Pixels that meet only at a corner are one object")
        self.corners.clicked.connect(lambda is_on: self._ask("connectivity", 8 if is_on else 4))
        self.channel.setToolTip(_BY_NAME["channel"].help)
        self.channel.activated.connect(self._choose_channel)
        self.inside.setToolTip("Search only the pixels of a region")
        self.inside.activated.connect(self._choose_area)
        self._lay_out()
        store.watch(attrgetter("cursor.series_id"), self._show_folder)
        store.watch(attrgetter("object_options", "object_query", "regions.items"), self._show)

    def _lay_out(self) -> None:
        self._form = form = QFormLayout(self)
        form.setContentsMargins(0, 0, 6, 0)
        form.setVerticalSpacing(3)
        form.addRow("Channel", self.channel)
        for name in ("split", "min_area"):
            form.addRow(_LABELS[name], self.controls[name])
        form.addRow(form_row(*self.switches.values(), self.corners))
        form.addRow("Inside", self.inside)
        form.addRow(_LABELS["from_labels"], self.controls["from_labels"])
        for box in (self.channel, self.inside):
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)

    def _ask(self, name: str, value: object) -> None:
        control = self.controls.get(name)
        try:
            options = self._store.session.object_options.updated({name: value})
        except FilterError as error:
            self.refused.emit(str(error))
            self._show(anew=True)
        else:
            self._edit(options, control.gesture if control else None)

    def _choose_channel(self, at: int) -> None:
        self._ask("channel", _lasting_choice(at - 1, self._channel_names) if at else None)

    def _choose_area(self, at: int) -> None:
        self._edit(replace(self._store.session.object_options, inside=self._areas[at]))

    def _edit(self, options: ObjectOptions, gesture: object = None) -> None:
        session = replace(self._store.session, object_options=options)
        self._store.edit("the options for objects", session, gesture)

    def _show_folder(self) -> None:
        self.controls["from_labels"].show_input(StepInput.of(self._store.session, 0))

    def _show(self, anew: bool = False) -> None:
        session = self._store.session
        options = session.object_options
        result = (
            session.before_step(len(session.chain)) if session.counts_objects else session.shown
        )
        names = result.channel_names[: result.source.format.colour_channels]
        shown = options, names, session.regions.items
        if shown == self._shown and not anew:  # As at each step of a filter's slider.
            return
        self._shown = shown
        for name, control in self.controls.items():
            control.show_value(getattr(options, name))
        for name, switch in self.switches.items():
            switch.setChecked(getattr(options, name))
        self.corners.setChecked(options.connectivity == "8")
        self._show_channels(names, options.channel)
        self._show_areas(session.regions.items, options.inside)

    def _show_channels(self, names: list[str], chosen: int | str | None) -> None:
        self.channel.clear()
        self.channel.addItems(["choose one" if len(names) > 1 else "the only one", *names])
        self._channel_names = [name.partition(": ")[2] for name in names]
        try:
            place = 0 if chosen is None else find_channels([chosen], self._channel_names)[0] + 1
        except FilterError:
            place = -1
        self.channel.setCurrentIndex(place)
        self._form.setRowVisible(self.channel, len(names) > 1 or chosen is not None)

    def _show_areas(self, regions: tuple[Region, ...], chosen: tuple[Region, ...]) -> None:
        areas = tuple(each for each in regions if each.has_area)
        self._areas = list(dict.fromkeys([(), *((each,) for each in areas), areas, chosen]))
        self.inside.clear()
        self.inside.addItems(list(map(_name_of, self._areas)))
        self.inside.setCurrentIndex(self._areas.index(chosen))


def _lasting_choice(channel: int, names: list[str]) -> int | str:
    """Its name if that tells it apart, since the next file may order its channels otherwise."""
    name = names[channel]
    with suppress(FilterError):
        is_unique = [each.lower() for each in names].count(name.lower()) == 1
        read = _BY_NAME["channel"].check(name)
        if is_unique and read is not None and find_channels([read], names) == [channel]:
            return name
    return channel


def _name_of(regions: tuple[Region, ...]) -> str:
    if len(regions) == 1:
        return regions[0].name or "a region"
    return f"all {len(regions)} regions" if regions else "the whole image"
