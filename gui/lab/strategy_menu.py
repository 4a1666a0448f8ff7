"""A menu of strategies or routes, with those that cannot run greyed out."""

import textwrap
from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from tileloupe.gui.text import plain_tooltip
from tileloupe.interop.strategies import DISPLAYING, STRATEGIES

NO_RIVAL = "off"
STRATEGY_SUMMARIES = {name: STRATEGIES[name].summary for name in DISPLAYING}
_REASON_LENGTH = 70


class StrategyMenu(QMenu):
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

    def grey_out(self, reasons: Mapping[str, str]) -> None:
        if reasons == self._reasons:
            return
        self._reasons = reasons
        for name, action in self.choices.items():
            reason = reasons.get(name, "")
            brief = textwrap.shorten(reason, _REASON_LENGTH, placeholder="…").replace("&", "&&")
            action.setEnabled(not reason)
            action.setText(f"{name} ({brief})" if reason else name)
            action.setToolTip(plain_tooltip(reason or self._summaries[name]))
