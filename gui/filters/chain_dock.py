"""The dock that edits the chain."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.filters.filter_picker import FilterPicker
from tileloupe.gui.filters.step_card import StepCard
from tileloupe.gui.history import History
from tileloupe.kernels.chain import Chain, Step
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.image_info import ImageInfo
from tileloupe.kernels.parameters.common import CHANNELS
from tileloupe.kernels.plan import check_halo
from tileloupe.kernels.syntax import Catalog


class ChainDock(Dock):
    changed = Signal(object)
    """Carries the new chain."""
    refused = Signal(str)

    def __init__(self, chain: Chain, image: ImageInfo, catalog: Catalog, history: History) -> None:
        super().__init__("Filters")
        self._history = history
        self._newest: dict[str, Filter] = {}
        self.chain = self._measured = chain
        self.cards: list[StepCard] = []
        self._image = image
        self.picker = FilterPicker(catalog)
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
        self._build_cards()

    def set_image(self, image: ImageInfo) -> None:
        self._image = image
        self._show_values()

    def show_found(self, measured: Chain | None) -> None:
        """Offer the levels found for freezing, if they are final and are of the chain on show."""
        if not measured or [Step(step.filter, step.values) for step in measured] != [*self.chain]:
            measured = self.chain
        self._measured = measured
        for card, step in zip(self.cards, measured, strict=True):
            card.show_found(step, self._image)

    def focus_search(self) -> None:
        self.come_forward()
        self.activateWindow()
        self.picker.field.setFocus()

    def add(self, declared: Filter) -> None:
        self.propose((*self.chain, Step.with_defaults(declared)))
        bar = self._scroller.verticalScrollBar()
        QTimer.singleShot(50, self, lambda: bar.setValue(bar.maximum()))  # Once it is laid out.

    def start_over(self, chain: Chain, catalog: Catalog) -> None:
        """It is no edit."""
        self.picker.set_catalog(catalog)
        self._restore(chain)

    def replace_filter(self, new: Filter) -> None:
        """Swap in a new version of a kernel. That is no edit, and undo keeps to the new one too."""
        self._newest[new.name] = new
        self._restore(self.chain)

    def _restore(self, chain: Chain) -> None:
        self._show(
            tuple(_carried_over(s, self._newest.get(s.filter.name, s.filter)) for s in chain)
        )

    def propose(self, chain: Chain, text: str = "the filters", gesture: object = None) -> None:
        before = self.chain
        self._show(chain)
        if self.chain != before:
            self._history.note(text, self._restore, before, self.chain, gesture)

    def _show(self, chain: Chain) -> None:
        try:
            check_halo(chain)
        except FilterError as error:
            self.refused.emit(str(error))
            chain = self.chain
        before, self.chain = self.chain, chain
        if [step.filter for step in before] != [step.filter for step in chain]:
            self._build_cards()
        else:
            for card, step, earlier in zip(self.cards, chain, before, strict=True):
                if step != earlier:
                    card.show_step(step, self._image, earlier)
                elif chain == before:  # After a refusal, a field still has what was typed.
                    card.show_step(step, self._image)
        if chain != before:
            self.show_found(None)
            self.changed.emit(chain)

    def _splice(self, index: int, *steps: Step) -> None:
        self.propose((*self.chain[:index], *steps, *self.chain[index + 1 :]))

    def _move(self, index: int, by: int) -> None:
        steps = list(self.chain)
        steps.insert(index + by, steps.pop(index))
        self.propose(tuple(steps))

    def _freeze(self, index: int) -> None:
        self._splice(index, self._measured[index].frozen())

    def _edit(self, index: int, name: str, text: str) -> None:
        try:
            step = self.chain[index].updated({name: text})
            if name == CHANNELS.name:
                step.changed_channels(self._image)
        except FilterError as error:
            self.refused.emit(str(error))
            step = self.chain[index]
        chain = (*self.chain[:index], step, *self.chain[index + 1 :])
        control = self.cards[index].controls.get(name)
        self.propose(chain, f"{step.filter.name} {name}", control.gesture if control else None)

    def _build_cards(self) -> None:
        for card in self.cards:
            # Hiding a card ends an edit in it, whose index would now name another step.
            card.blockSignals(True)
            card.hide()
            card.deleteLater()
        self.cards = [StepCard(step.filter) for step in self.chain]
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
        for card, step in zip(self.cards, self.chain, strict=True):
            card.show_step(step, self._image)


def _carried_over(step: Step, new: Filter) -> Step:
    """With every value that the new version still takes."""
    if step.filter is new:
        return step
    fresh = Step.with_defaults(new)
    for parameter, value in step.settings.items():
        if value != parameter.default:
            with suppress(FilterError):
                fresh = fresh.updated({parameter.name: parameter.plain(value)})
    return fresh
