"""The dock that edits the chain."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QDockWidget,
    QFrame,
    QMenu,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.step_card import StepCard
from tileloupe.kernels.chain import Chain, Step
from tileloupe.kernels.declaration import Filter
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.filters import FILTERS
from tileloupe.kernels.plan import check_halo
from tileloupe.tiles.pixels import PixelFormat


class ChainDock(QDockWidget):
    changed = Signal(object)
    """Carries the new chain."""
    refused = Signal(str)

    def __init__(self, chain: Chain, pixel_format: PixelFormat) -> None:
        super().__init__("Filters")
        self.chain = chain
        self.cards: list[StepCard] = []
        self._format = pixel_format
        self.add_menu = QMenu("F&ilter", self)
        for declared in FILTERS.values():
            action = self.add_menu.addAction(declared.name)
            action.triggered.connect(partial(self._add, declared))
        add_button = QPushButton("Add filter")
        add_button.setMenu(self.add_menu)

        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(6, 6, 6, 6)
        self._column.addWidget(add_button)
        self._column.addStretch()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setWidget(content)
        self.setWidget(scroller)
        self._build_cards()

    def set_format(self, pixel_format: PixelFormat) -> None:
        self._format = pixel_format
        self._show_values()

    def _add(self, declared: Filter) -> None:
        self._propose((*self.chain, Step.with_defaults(declared)))

    def _remove(self, index: int) -> None:
        self._propose(self.chain[:index] + self.chain[index + 1 :])

    def _move(self, index: int, by: int) -> None:
        steps = list(self.chain)
        steps.insert(index + by, steps.pop(index))
        self._propose(tuple(steps))

    def _edit(self, index: int, name: str, text: str) -> None:
        steps = list(self.chain)
        try:
            steps[index] = steps[index].updated({name: text})
        except FilterError as error:
            self.refused.emit(str(error))
        self._propose(tuple(steps))

    def _propose(self, chain: Chain) -> None:
        try:
            check_halo(chain)
        except FilterError as error:
            self.refused.emit(str(error))
            chain = self.chain
        before, self.chain = self.chain, chain
        if [step.filter for step in before] != [step.filter for step in chain]:
            self._build_cards()
        self._show_values()
        if chain != before:
            self.changed.emit(chain)

    def _build_cards(self) -> None:
        for card in self.cards:
            # Hiding a card ends an edit in it, whose index would now name another step.
            card.blockSignals(True)
            card.hide()
            card.deleteLater()
        self.cards = [StepCard(step.filter) for step in self.chain]
        for index, card in enumerate(self.cards):
            card.edited.connect(partial(self._edit, index))
            card.remove.clicked.connect(partial(self._remove, index))
            card.up.clicked.connect(partial(self._move, index, -1))
            card.down.clicked.connect(partial(self._move, index, 1))
            card.up.setEnabled(index > 0)
            card.down.setEnabled(index < len(self.cards) - 1)
            self._column.insertWidget(index + 1, card)
        self._show_values()

    def _show_values(self) -> None:
        for card, step in zip(self.cards, self.chain, strict=True):
            card.show_step(step, self._format)
