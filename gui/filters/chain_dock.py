"""The dock that edits the chain."""

from functools import partial
from operator import attrgetter

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.filters.filter_picker import FilterPicker
from tileloupe.gui.filters.step_card import StepCard
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.image_info import ImageInfo
from tileloupe.kernels.chain.parameters.common import CHANNELS
from tileloupe.kernels.chain.steps import Chain, Step
from tileloupe.kernels.errors import FilterError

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
        status.watch(attrgetter("measured_chain"), self._show_found)

    @property
    def _chain(self) -> Chain:
        return self._store.session.chain

    @property
    def _image(self) -> ImageInfo:
        source = self._store.session.cursor.source
        return ImageInfo(source.format, source.width, source.height)

    @property
    def _measured(self) -> Chain:
        """The chain on the cards, with the levels that the canvas has found if they are its own."""
        measured = self._status.value.measured_chain or ()
        is_current = tuple(Step(step.filter, step.values) for step in measured) == self._on_cards
        return measured if is_current else self._on_cards

    def focus_search(self) -> None:
        self.come_forward()
        self.activateWindow()
        self.picker.field.setFocus()

    def add(self, declared: Filter) -> None:
        self.propose((*self._chain, Step.with_defaults(declared)))
        bar = self._scroller.verticalScrollBar()
        QTimer.singleShot(50, self, lambda: bar.setValue(bar.maximum()))  # Once it is laid out.

    def propose(self, chain: Chain, text: str = "the filters", gesture: object = None) -> None:
        """Make it the session's chain, or say why it cannot be."""
        before = self._chain
        try:
            self._store.edit(text, self._store.session.with_chain(chain), gesture)
        except FilterError as error:
            self.refused.emit(str(error))
        if self._chain == before:  # A field may still have what was typed.
            self._show_values()

    def _show_chain(self) -> None:
        before, chain, image = self._on_cards, self._chain, self._image
        self._on_cards = chain
        if list(map(_filter_of, before)) != list(map(_filter_of, chain)):
            self._build_cards()
        else:
            for card, step, earlier in zip(self.cards, chain, before, strict=True):
                if step is not earlier:
                    card.show_step(step, image, earlier)
        self._show_found()

    def _show_found(self) -> None:
        if not self._finds_levels:
            return
        image = self._image
        for card, step in zip(self.cards, self._measured, strict=True):
            card.show_found(step, image)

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
            if name == CHANNELS.name:
                step.changed_channels(self._image)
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
            card.up.clicked.connect(partial(self._move, index, -1))
            card.down.clicked.connect(partial(self._move, index, 1))
            card.up.setEnabled(index > 0)
            card.down.setEnabled(index < len(self.cards) - 1)
            self._column.insertWidget(index, card)
        self._show_values()

    def _show_values(self) -> None:
        for card, step in zip(self.cards, self._on_cards, strict=True):
            card.show_step(step, self._image)
