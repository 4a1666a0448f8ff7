"""The dock that edits the chain."""

from functools import partial
from operator import attrgetter

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QFrame, QScrollArea, QVBoxLayout, QWidget

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.filters.filter_picker import FilterPicker
from tileloupe.gui.filters.step_card import StepCard
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.from_regions import from_selected_region, has_region_for
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters import File
from tileloupe.kernels.chain.parameters.common import CHANNELS
from tileloupe.kernels.chain.steps import Chain, Step, split_at_last_boundary, with_findings
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.stages.stacks import ReshapedSource

_filter_of = attrgetter("filter")


class ChainDock(Dock):
    """The view of the session's chain: a card for each step, and a picker that adds one."""

    refused = Signal(str)

    def __init__(self, store: SessionStore, status: Watched[Status]) -> None:
        super().__init__("Filters")
        self._store, self._status = store, status
        self._on_cards: Chain = ()
        self.cards: list[StepCard] = []
        self._finds_levels = False
        self.picker = FilterPicker()
        self.picker.picked.connect(self.add)

        cards = QWidget()
        self._column = QVBoxLayout(cards)
        self._column.setContentsMargins(6, 0, 6, 6)
        self._column.addStretch()
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setFrameShape(QFrame.Shape.NoFrame)
        self._scroller.setWidget(cards)
        self._scroller.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 40))
        content = Panel(330, 420)
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.picker)
        layout.addWidget(self._scroller)
        self.setWidget(content)
        store.watch(attrgetter("catalog"), lambda: self.picker.set_catalog(store.session.catalog))
        store.watch(attrgetter("chain"), self._show_chain)
        store.watch(attrgetter("cursor.series_id"), self._show_values)
        store.watch(attrgetter("regions"), self._offer_region)
        # Filters before a boundary are measured as its tiles are read, which ends the preview.
        found_part = attrgetter("measured_chain", "preview", "outline_preview", "is_drawn")
        status.watch(found_part, self._show_found)

    @property
    def _chain(self) -> Chain:
        return self._store.session.chain

    def _image_at(self, index: int) -> ImageInfo:
        """What that step is given."""
        session = self._store.session
        is_staged = session.shown.stage or session.counts_objects
        source = (session.before_step(index) if is_staged else session.cursor).source
        return ImageInfo(source.format, source.width, source.height)

    @property
    def _measured(self) -> Chain:
        """The chain on the cards, with the levels that the canvas has found if they are its own."""
        session, measured = self._store.session, self._status.value.measured_chain or ()
        if query := session.object_query:
            measured = with_findings(session.chain, query.measured_steps)
        elif isinstance(source := session.shown.source, ReshapedSource):
            head, filters = split_at_last_boundary(session.chain)
            measured = with_findings(head, source.measured_steps) + (measured or filters)
        is_current = tuple(Step(step.filter, step.values) for step in measured) == self._on_cards
        return measured if is_current else self._on_cards

    def focus_search(self) -> None:
        self.come_forward()
        self.activateWindow()
        self.picker.field.setFocus()

    def add(self, declared: Filter) -> None:
        session, step = self._store.session, Step.with_defaults(declared)
        try:
            if has_region_for(declared, session):
                step = from_selected_region(step, len(self._chain), session)
            # A boundary can do nothing without its file.
            for needed in (
                p for p in declared.parameters if declared.is_boundary and isinstance(p, File)
            ):
                folder = str(session.cursor.folder.absolute())
                if not (name := QFileDialog.getOpenFileName(self, needed.help, folder)[0]):
                    return
                step = step.updated({needed.name: name})
        except FilterError as error:
            self.refused.emit(str(error))
            return
        self.propose((*self._chain, step))
        bar = self._scroller.verticalScrollBar()
        QTimer.singleShot(50, self, lambda: bar.setValue(bar.maximum()))  # Once it is laid out.

    def propose(self, chain: Chain, text: str = "the filters", gesture: object = None) -> None:
        """Make it the session's chain, or say why it cannot be."""
        before = self._store.session
        try:
            self._store.edit(text, before.with_suitable_chain(chain), gesture)
        except FilterError as error:
            self.refused.emit(str(error))
        if self._store.session.chain == before.chain:  # A field may still have what was typed.
            self._show_values()

    def _show_chain(self) -> None:
        before, chain = self._on_cards, self._chain
        self._on_cards = chain
        if list(map(_filter_of, before)) != list(map(_filter_of, chain)):
            self._build_cards()
        else:
            for index, (step, earlier) in enumerate(zip(chain, before, strict=True)):
                if step is not earlier:
                    self.cards[index].show_step(step, self._image_at(index), earlier)
        self._show_found()

    def _show_found(self) -> None:
        if not self._finds_levels:
            return
        for index, step in enumerate(self._measured):
            if step.filter.finds:
                self.cards[index].show_found(step, self._image_at(index))

    def _offer_region(self) -> None:
        for card, step in zip(self.cards, self._on_cards, strict=True):
            card.from_region.setEnabled(has_region_for(step.filter, self._store.session))

    def _take_region(self, index: int) -> None:
        try:
            self._splice(
                index, from_selected_region(self._chain[index], index, self._store.session)
            )
        except FilterError as error:
            self.refused.emit(str(error))

    def _splice(self, index: int, *steps: Step) -> None:
        self.propose((*self._chain[:index], *steps, *self._chain[index + 1 :]))

    def _move(self, index: int, by: int) -> None:
        steps = list(self._chain)
        steps.insert(index + by, steps.pop(index))
        self.propose(tuple(steps))

    def _freeze(self, index: int) -> None:
        self._splice(index, self._measured[index].frozen())

    def _edit(self, index: int, name: str, text: str) -> None:
        chain = self._chain
        try:
            step = chain[index].updated({name: text})
            if name == CHANNELS.name and not step.filter.is_boundary:
                step.changed_channels(self._image_at(index))
        except FilterError as error:
            self.refused.emit(str(error))
            step = chain[index]
        chain = (*chain[:index], step, *chain[index + 1 :])
        control = self.cards[index].controls.get(name)
        self.propose(chain, f"{step.filter.name} {name}", control.gesture if control else None)

    def _build_cards(self) -> None:
        for card in self.cards:
            # Hiding a card ends an edit in it, whose index would now name another step.
            card.blockSignals(True)
            card.hide()
            card.deleteLater()
        self.cards = [StepCard(step.filter) for step in self._chain]
        self._finds_levels = any(step.filter.finds for step in self._chain)
        for index, card in enumerate(self.cards):
            card.edited.connect(partial(self._edit, index))
            card.remove.clicked.connect(lambda _=False, index=index: self._splice(index))
            card.freeze.clicked.connect(partial(self._freeze, index))
            card.from_region.clicked.connect(partial(self._take_region, index))
            card.up.clicked.connect(partial(self._move, index, -1))
            card.down.clicked.connect(partial(self._move, index, 1))
            card.up.setEnabled(index > 0)
            card.down.setEnabled(index < len(self.cards) - 1)
            self._column.insertWidget(index, card)
        self._offer_region()
        self._show_values()

    def _show_values(self) -> None:
        for index, step in enumerate(self._on_cards):
            self.cards[index].show_step(step, self._image_at(index))
