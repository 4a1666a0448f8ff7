"""The menu of strategies, with those that cannot run greyed out."""

import textwrap
from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from tileloupe.gui.text import plain_tooltip
from tileloupe.interop.strategies import AUTO, STRATEGIES

_SUMMARIES = {AUTO: "The best that runs here"} | {n: s.summary for n, s in STRATEGIES.items()}
_REASON_LENGTH = 70


class StrategyMenu(QMenu):
    chosen = Signal(str)

    def __init__(self, current: str, parent: QWidget) -> None:
        super().__init__("&Strategy", parent)
        self.setToolTipsVisible(True)
        self.choices: dict[str, QAction] = {}
        group = QActionGroup(self)
        group.triggered.connect(lambda action: self.chosen.emit(action.data()))
        for number, name in enumerate(_SUMMARIES):
            action = self.choices[name] = self.addAction(name)
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name == current)
            if number < 10:
                action.setShortcut(f"Alt+{number}")
            group.addAction(action)
        self.grey_out({})

    def grey_out(self, reasons: Mapping[str, str]) -> None:
        for name, action in self.choices.items():
            reason = reasons.get(name, "")
            brief = textwrap.shorten(reason, _REASON_LENGTH, placeholder="…").replace("&", "&&")
            action.setEnabled(not reason)
            action.setText(f"{name} ({brief})" if reason else name)
            action.setToolTip(plain_tooltip(reason or _SUMMARIES[name]))
