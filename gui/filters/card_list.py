"""The cards of a chain in a column, where they can be dragged into another order."""

from functools import partial

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from tileloupe.gui.filters.step_card import StepCard
from tileloupe.kernels.chain.steps import Chain

_GAP, _TOP, _SCROLL_MARGIN = 6, 2, 20


class CardList(QScrollArea):
    """A step keeps its card while others come, go and move, and so its fold and the focus."""

    made = Signal(object)
    """Carries a new StepCard."""
    moved = Signal(int, int)
    """Carries the place of a card that has been dropped, and the place that it is to have."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.cards: list[StepCard] = []
        self._grip: int | None = None
        """How far below its top the dragged card is held."""
        self._target = 0
        self._content = QWidget()
        self._column = QVBoxLayout(self._content)
        self._column.setContentsMargins(_GAP, _TOP, _GAP, _GAP)
        self._column.setSpacing(_GAP)
        self._column.addStretch(1)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidget(self._content)

    def arrange(self, chain: Chain) -> None:
        """Have a card for each step. Their values are then to be shown."""
        self._end_drag()
        spare, kept = list(self.cards), dict[int, StepCard]()
        for is_exact in (True, False):
            for index, step in enumerate(chain):
                suited = (
                    c
                    for c in spare
                    if (c.step is step if is_exact else c.step.filter is step.filter)
                )
                if index not in kept and (card := next(suited, None)):
                    kept[index] = card
                    spare.remove(card)
        for card in self.cards:
            self._column.removeWidget(card)
        for card in spare:
            # Hiding a card ends an edit in it, which no longer has a step.
            card.blockSignals(True)
            card.hide()
            card.deleteLater()
        self.cards = [kept.get(index) or StepCard(step) for index, step in enumerate(chain)]
        for index, card in enumerate(self.cards):
            self._column.insertWidget(index, card)
            if index not in kept:
                card.heading.dragged.connect(partial(self._drag, card))
                card.heading.dropped.connect(partial(self._drop, card))
                self.made.emit(card)
            self._offer_moves(card, index > 0, index < len(chain) - 1)

    def _offer_moves(self, card: StepCard, may_rise: bool, may_sink: bool) -> None:
        """A card that reaches an end by keyboard keeps the focus."""
        had_focus = card.up.hasFocus() or card.down.hasFocus()
        card.up.setEnabled(may_rise)
        card.down.setEnabled(may_sink)
        if had_focus and not (may_rise and may_sink):
            (card.up if may_rise else card.down).setFocus()

    def _drag(self, card: StepCard, start: QPoint, now: QPoint) -> None:
        if card not in self.cards:
            return
        if self._grip is None:
            self._grip = card.mapFromGlobal(start).y()
            self._column.setEnabled(False)
            card.raise_()
        self.ensureVisible(0, y := self._content.mapFromGlobal(now).y(), 0, _SCROLL_MARGIN)
        card.move(card.x(), y - self._grip)
        # The others make room where it would land.
        top, self._target = _TOP, 0
        for other in (each for each in self.cards if each is not card):
            is_above = top + other.height() // 2 < card.y()
            other.move(other.x(), top if is_above else top + card.height() + _GAP)
            top, self._target = top + other.height() + _GAP, self._target + is_above

    def _drop(self, card: StepCard) -> None:
        if self._grip is not None:
            self._end_drag()
            self.moved.emit(self.cards.index(card), self._target)

    def _end_drag(self) -> None:
        self._grip = None
        self._column.setEnabled(True)
        self._column.invalidate()
