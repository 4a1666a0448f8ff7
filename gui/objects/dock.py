"""The dock with the objects' options, summary, table and histogram."""

import math
from dataclasses import replace
from functools import partial
from operator import attrgetter

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSplitter

from tileloupe.gui.actions import button_for, command, fill, menu_button, session_switch, switch
from tileloupe.gui.dock import Dock
from tileloupe.gui.objects.counter import ObjectCounter
from tileloupe.gui.objects.histogram import ObjectHistogram
from tileloupe.gui.objects.options_form import OptionsForm
from tileloupe.gui.objects.saver import ObjectSaver
from tileloupe.gui.objects.summary import summary_text
from tileloupe.gui.objects.table import ObjectTable
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.camera import View
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.gui.text import plain_label, plain_tooltip, side_by_side
from tileloupe.kernels.presets import PRESETS, counts_objects, summary_of

# On the screen: how near a click must be, and how large an object is shown at least and at most.
_CLICK_REACH, _LEAST_SHOWN, _MOST_SHARE_SHOWN = 3, 24, 0.8


class ObjectsDock(Dock):
    """The view of the session's objects. It shows no figure of a count that is not complete."""

    failed = Signal(str)
    preset_picked = Signal(object)
    """Carries the recipe's Path."""

    def __init__(self, store: SessionStore, status: Watched[Status], folder_table: QAction) -> None:
        super().__init__("Objects")
        self._store, self._status = store, status
        self.counter = ObjectCounter(store, self)
        self.saver = ObjectSaver(self.counter.state, self)
        self.form, self.table, self.histogram = (
            OptionsForm(store),
            ObjectTable(),
            ObjectHistogram(store),
        )
        self.summary, self._folder_table = plain_label(), folder_table
        self._make_actions()
        self._lay_out()
        for signal in (self.form.refused, self.histogram.refused, self.saver.failed):
            signal.connect(self.failed)
        self.table.picked.connect(self._go_to)
        self.recoloured.connect(self.histogram.redraw)
        self.visibilityChanged.connect(self._show_count)
        self.counter.state.watch(attrgetter("count"), self._show_count)
        self.counter.state.watch(lambda state: state, self._show_summary)
        store.watch(attrgetter("selected_object"), self._show_selected)
        store.watch(attrgetter("counts_objects"), self._follow_switch)

    def _make_actions(self) -> None:
        tip = "Outline and measure the parts where the filters' result is above black"
        self.counts = switch(self, "&Count objects", "Z", tip, self._set_counting)
        tip = "Give each object a colour of its own"
        self.fills = session_switch(self, self._store, "fills_objects", "&Fill", "Shift+O", tip)
        self.again = command(
            self, "Count &again", "", "After a cancelled count", self.counter.start
        )
        presets = (
            command(
                self,
                name,
                "",
                f"{summary_of(path)} It follows the steps that prepare the image, and counts.",
                partial(self.preset_picked.emit, path),
            )
            for name, path in PRESETS.items()
            if counts_objects(path)
        )
        self.presets = fill(QMenu("&Presets", self), presets)
        self.action_groups = (
            (self.counts, self.fills, self.again),
            (self.presets.menuAction(),),
            self.saver.actions,
            (self._folder_table,),
        )

    def _lay_out(self) -> None:
        self._again_button = button_for(self.again)
        presets = menu_button("Presets", self.presets, "Recipes for common jobs")
        row = side_by_side(button_for(self.counts), button_for(self.fills), presets)
        self.summary.setMinimumWidth(1)
        self.summary.setContentsMargins(8, 0, 8, 0)
        row.addWidget(self.summary, 1)
        row.addWidget(self._again_button)
        save = fill(QMenu(self), self.saver.actions, [self._folder_table])
        row.addWidget(menu_button("Save", save, "The table, summary, labels or outlines"))
        parts = QSplitter(childrenCollapsible=False)
        for part, stretch in ((self.form, 0), (self.table, 2), (self.histogram, 1)):
            parts.addWidget(part)
            parts.setStretchFactor(parts.count() - 1, stretch)
        parts.setSizes([300, 400, 280])
        self.set_rows(row, parts, 210)

    def _set_counting(self, is_on: bool) -> None:
        session = self._store.session
        self._store.edit("counting objects", replace(session, counts_objects=is_on))

    def _follow_switch(self) -> None:
        is_on = self._store.session.counts_objects
        self.counts.setChecked(is_on)
        self._show_summary()
        if is_on:
            self.come_forward()

    def _show_count(self) -> None:
        count = self.counter.state.value.count if self.isVisible() else None
        self.table.show_objects(count.selection if count else None)
        self.histogram.show_count(count)
        self._show_selected()

    def _show_selected(self) -> None:
        count = self.counter.state.value.count
        self.table.select(count.place_of(self._store.session.selected_object) if count else None)

    def _show_summary(self) -> None:
        state, session = self.counter.state.value, self._store.session
        self.summary.setText(text := summary_text(state, session))
        self.summary.setToolTip(plain_tooltip(text))
        may_repeat = bool(session.object_query) and not (state.count or self.counter.is_counting)
        self.again.setEnabled(may_repeat)
        self._again_button.setVisible(may_repeat)

    def is_in_use(self) -> bool:
        return self._store.session.counts_objects and not self.isHidden()

    def select_at(self, x: float, y: float) -> None:
        """The object at a position in the picture, or none."""
        if count := self.counter.state.value.count:
            reach = int(_CLICK_REACH / self._status.value.viewport.zoom)
            chosen = count.object_near(math.floor(x), math.floor(y), reach)
            self._store.set(replace(self._store.session, selected_object=chosen))

    def _go_to(self, place: int) -> None:
        if not (count := self.counter.state.value.count):
            return
        box, viewport = count.box_of(place), self._status.value.viewport
        fitting = _MOST_SHARE_SHOWN * min(viewport.width / box.width, viewport.height / box.height)
        zoom = min(max(viewport.zoom, _LEAST_SHOWN / max(box[2:])), fitting)
        view = View(zoom, (box.x + box.width / 2, box.y + box.height / 2))
        chosen = int(count.first_pixels[place])
        self._store.set(replace(self._store.session, view=view, selected_object=chosen))
