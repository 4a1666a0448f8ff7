"""The dock that edits the chain."""

from functools import partial
from itertools import pairwise
from operator import attrgetter, is_not
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QAbstractButton, QVBoxLayout

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.filters.card_list import CardList
from tileloupe.gui.filters.controls import ask_for_image
from tileloupe.gui.filters.filter_gallery import FilterGallery
from tileloupe.gui.filters.filter_picker import FilterPicker
from tileloupe.gui.filters.first_values import first_step, starts_from_data
from tileloupe.gui.filters.parts import tab_stops
from tileloupe.gui.filters.step_card import StepCard
from tileloupe.gui.filters.step_inputs import InputDistributions, StepInput
from tileloupe.gui.pipeline.status import Status
from tileloupe.gui.session.from_regions import from_selected_region, has_region_for
from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.watched import Watched
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.parameters import File
from tileloupe.kernels.chain.parameters.common import CHANNELS, ENABLED
from tileloupe.kernels.chain.preparation import prepares, split_after_preparation
from tileloupe.kernels.chain.steps import Chain, Step, split_at_last_boundary, with_findings
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters.other_image import ALIGN
from tileloupe.kernels.stages.stacks import ReshapedSource

# The steps' inputs are counted again once a slider or a playing stack has rested this long.
_REST_MS = 150
_filter_of = attrgetter("filter")


class _Newcomer(NamedTuple):
    """A step that has just been added. It is bypassed until its input gives it its first values."""

    step: Step
    gesture: object


class ChainDock(Dock):
    """The view of the session's chain: a card for each step, and a picker that adds one."""

    refused = Signal(str)

    def __init__(self, store: SessionStore, status: Watched[Status]) -> None:
        super().__init__("Filters")
        self._store, self._status = store, status
        self._on_cards: Chain = ()
        self._has_findings = False
        self._newcomers: list[_Newcomer] = []
        self.cards: list[StepCard] = []
        self.picker, self._list = FilterPicker(), CardList()
        self.gallery = FilterGallery(self.picker.button)
        self._distributions = InputDistributions(self)
        # Two, so that frames that never rest do not keep an edit waiting.
        self._after_edits, self._after_frames = (
            QTimer(self, singleShot=True, interval=_REST_MS) for _ in range(2)
        )
        self._lay_out()

        for signal in (self.picker.picked, self.gallery.picked):
            signal.connect(self.add)
        for signal in (
            self._after_edits.timeout,
            self._after_frames.timeout,
            self.visibilityChanged,
        ):
            signal.connect(self._follow_inputs)
        self._list.made.connect(self._connect_card)
        self._list.moved.connect(self._move)
        self._distributions.changed.connect(self._show_distributions)
        store.watch(attrgetter("catalog"), self._show_catalog)
        store.watch(attrgetter("chain"), self._show_chain)
        store.watch(attrgetter("cursor.series_id"), self._follow_inputs)
        store.watch(
            attrgetter("cursor", "counts_objects", "object_options.channel"),
            self._after_frames.start,
        )
        store.watch(attrgetter("regions"), self._offer_region)
        # Filters before a boundary are measured as its tiles are read, which ends the preview.
        found_part = attrgetter("measured_chain", "preview", "outline_preview", "is_drawn")
        status.watch(found_part, self._show_found)

    def _lay_out(self) -> None:
        content = Panel(330, 420)
        content.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 40))
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(3)
        for part in (self.picker, self.gallery, self._list):
            layout.addWidget(part)
        self._list.hide()
        self.setWidget(content)

    @property
    def _chain(self) -> Chain:
        return self._store.session.chain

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
        self.picker.start_search()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter presses a button too, since Space plays the stack if there is one."""
        focused, is_enter = self.focusWidget(), event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and isinstance(focused, QAbstractButton) and focused.hasFocus():
            focused.click()
        else:
            super().keyPressEvent(event)

    def add(self, declared: Filter) -> None:
        session, step, gesture = self._store.session, Step.with_defaults(declared), object()
        # The steps that make the objects' mask, such as a preset's, need the prepared image.
        goes_before_mask = session.counts_objects and prepares(step)
        head, tail = split_after_preparation(self._chain) if goes_before_mask else (self._chain, ())
        try:
            if has_region_for(declared, session):
                step = from_selected_region(step, len(head), session)
            # A boundary can do nothing without its file.
            for needed in (
                p for p in declared.parameters if declared.is_boundary and isinstance(p, File)
            ):
                if not (name := ask_for_image(self, needed, session.cursor.folder.absolute())):
                    return
                step = step.updated({needed.name: name})
            if starts_from_data(declared):
                session.with_chain((*self._chain, step))  # Bypassed, its radius would not count.
                step = step.updated({ENABLED.name: False})
                self._newcomers.append(_Newcomer(step, gesture))
        except FilterError as error:
            self.refused.emit(str(error))
            return
        self.propose((*head, step, *tail), gesture=gesture)
        QTimer.singleShot(50, self, partial(self._scroll_to, len(head)))  # Once it is laid out.

    def _scroll_to(self, index: int) -> None:
        if index < len(self.cards):
            self._list.ensureWidgetVisible(self.cards[index], 0, 0)

    def propose(self, chain: Chain, text: str = "the filters", gesture: object = None) -> None:
        """Make it the session's chain, or say why it cannot be."""
        before = self._store.session
        try:
            self._store.edit(text, before.with_suitable_chain(chain), gesture)
        except FilterError as error:
            self.refused.emit(str(error))
        if self._store.session.chain == before.chain:  # A field may still have what was typed.
            for card in self.cards:
                card.show_step(card.step, anew=True)

    def _show_catalog(self) -> None:
        for view in (self.picker, self.gallery):
            view.set_catalog(self._store.session.catalog)

    def _show_chain(self) -> None:
        before, chain = self._on_cards, self._store.session.chain
        self._on_cards = chain
        changed = list(map(is_not, before, chain))
        if list(map(_filter_of, before)) != list(map(_filter_of, chain)) or sum(changed) != 1:
            self._arrange_cards()
        else:
            index = changed.index(True)
            self.cards[index].show_step(chain[index])
            # Its values are the input of the later steps, and its channels choose its own.
            if index < len(chain) - 1 or chain[index].values[-2:] != before[index].values[-2:]:
                self._after_edits.start()
        self._show_found()

    def _arrange_cards(self) -> None:
        chain = self._on_cards
        self._list.arrange(chain)
        self.cards = self._list.cards
        self._has_findings = any(step.filter.finds or step.filter is ALIGN for step in chain)
        self._show_inputs()
        for card, step in zip(self.cards, chain, strict=True):
            card.show_step(step)
        if chain and self.gallery.isAncestorOf(self.focusWidget()):
            self.cards[-1].switch.setFocus()
        self.gallery.setVisible(not chain)
        self._list.setVisible(bool(chain))
        self._order_focus()
        self._offer_region()
        self._count_inputs()

    def _connect_card(self, card: StepCard) -> None:
        def place() -> int:
            return self.cards.index(card)

        card.edited.connect(partial(self._edit, card))
        card.remove.clicked.connect(lambda: self._splice(place()))
        card.freeze.clicked.connect(lambda: self._splice(place(), self._measured[place()].frozen()))
        card.from_region.clicked.connect(lambda: self._take_region(place()))
        card.up.clicked.connect(lambda: self._move(place(), place() - 1))
        card.down.clicked.connect(lambda: self._move(place(), place() + 1))

    def _order_focus(self) -> None:
        parts = [part for card in self.cards for part in tab_stops(card)]
        for first, second in pairwise([self.picker.button, *parts]):
            self.setTabOrder(first, second)

    def _follow_inputs(self) -> None:
        if self._show_inputs():
            self._order_focus()
        self._count_inputs()

    def _show_inputs(self) -> bool:
        """Whether any has changed."""
        session = self._store.session
        news = [card.show_input(StepInput.of(session, n)) for n, card in enumerate(self.cards)]
        return any(news)

    def _count_inputs(self) -> None:
        is_wanted = self.isVisible() or self._newcomers
        self._distributions.follow(self._store.session, self._measured if is_wanted else ())

    def _show_distributions(self) -> None:
        known, chain = self._distributions.known, self._on_cards
        for index, found in known.items():
            self.cards[index].show_distribution(found)
        places = {id(step): index for index, step in enumerate(chain)}
        # One that the user has changed or removed meanwhile is left alone.
        self._newcomers = [each for each in self._newcomers if id(each.step) in places]
        for newcomer in self._newcomers:
            if (index := places[id(newcomer.step)]) in known:
                self._newcomers.remove(newcomer)
                image = StepInput.of(self._store.session, index).image
                step = first_step(newcomer.step.filter, known[index], image)
                self.propose((*chain[:index], step, *chain[index + 1 :]), gesture=newcomer.gesture)
                self._count_inputs()
                return

    def _show_found(self) -> None:
        if not self._has_findings:
            return
        for index, step in enumerate(self._measured):
            if step.filter.finds:
                self.cards[index].show_found(step)
            elif step.filter is ALIGN:
                source = self._store.session.shown.source
                shifts = source.shifts_so_far() if isinstance(source, ReshapedSource) else {}
                self.cards[index].show_shift(shifts.get(step))

    def _offer_region(self) -> None:
        for card in self.cards:
            card.from_region.setEnabled(has_region_for(card.step.filter, self._store.session))

    def _take_region(self, index: int) -> None:
        try:
            self._splice(
                index, from_selected_region(self._chain[index], index, self._store.session)
            )
        except FilterError as error:
            self.refused.emit(str(error))

    def _splice(self, index: int, *steps: Step) -> None:
        self.propose((*self._chain[:index], *steps, *self._chain[index + 1 :]))

    def _move(self, index: int, to: int) -> None:
        steps = list(self._chain)
        steps.insert(to, steps.pop(index))
        self.propose(tuple(steps))

    def _edit(self, card: StepCard, name: str, text: str) -> None:
        chain, index = self._chain, self.cards.index(card)
        try:
            step = chain[index].updated({name: text})
            if name == CHANNELS.name and not step.filter.is_boundary:
                step.changed_channels(StepInput.of(self._store.session, index).image)
        except FilterError as error:
            self.refused.emit(str(error))
            step = chain[index]
        chain = (*chain[:index], step, *chain[index + 1 :])
        control = card.controls.get(name)
        self.propose(chain, f"{step.filter.name} {name}", control.gesture if control else None)
