"""A menu of strategies or routes, with those that cannot run greyed out."""

import textwrap
from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tileloupe.gui.actions import menu_button
from tileloupe.gui.text import menu_text, plain_tooltip
from tileloupe.interop.strategies import DISPLAYING, STRATEGIES

NO_RIVAL = "off"
STRATEGY_SUMMARIES = {name: STRATEGIES[name].summary for name in DISPLAYING}
_REASON_LENGTH = 70


class StrategyMenu(QMenu):
    """A menu of strategies or routes, in which those that cannot run are greyed out."""

    chosen = Signal(str)

    def __init__(
        self, title: str, summaries: Mapping[str, str], current: str, parent: QWidget
    ) -> None:
        super().__init__(title, parent)
        self.setToolTipsVisible(True)
        self._summaries = summaries
        self._reasons: Mapping[str, str] | None = None
        self.choices: dict[str, QAction] = {}
        group = QActionGroup(self)
        group.triggered.connect(lambda action: self.chosen.emit(action.data()))
        for name in self._summaries:
            action = self.choices[name] = self.addAction(name)
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name == current)
            group.addAction(action)
        self.grey_out({})

    def picker(self, title: str) -> QToolButton:
        """A button that opens the menu, and names the choice."""
        button = menu_button("", self, f"Choose the {title.lower()}")

        def show_choice(name: str) -> None:
            if self.choices[name].isChecked():
                button.setText(f"{title}: {name}  ")

        for name, choice in self.choices.items():
            choice.toggled.connect(lambda _, name=name: show_choice(name))
            show_choice(name)
        return button

    def grey_out(self, reasons: Mapping[str, str]) -> None:
        if reasons == self._reasons:
            return
        self._reasons = reasons
        for name, action in self.choices.items():
            reason = reasons.get(name, "")
            brief = menu_text(textwrap.shorten(reason, _REASON_LENGTH, placeholder="…"))
            action.setEnabled(not reason)
            action.setText(f"{name} ({brief})" if reason else name)
            action.setToolTip(plain_tooltip(reason or self._summaries[name]))
