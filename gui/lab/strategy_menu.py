"""A menu of strategies or routes, with those that cannot run greyed out."""

import textwrap
from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from tileloupe.gui.actions import menu_button
from tileloupe.gui.text import menu_text, plain_tooltip
from tileloupe.interop.lab.results import names_by_reason
from tileloupe.interop.strategies import DISPLAYING, STRATEGIES

NO_RIVAL = "off"
STRATEGY_SUMMARIES = {name: STRATEGIES[name].summary for name in DISPLAYING}
_REASON_LENGTH = 110


def family_of(names: list[str]) -> str:
    """A short title for strategies that one reason rules out."""
    for start, api in (("cuda-", "CUDA"), ("opencl-", "OpenCL")):
        if len(names) > 1 and all(name.startswith(start) for name in names):
            return f"{len(names)} {api} strategies"
    return ", ".join(names)


class StrategyMenu(QMenu):
    """A menu of strategies or routes. Below them, it says once why any are greyed out."""

    chosen = Signal(str)

    def __init__(
        self, title: str, summaries: Mapping[str, str], current: str, parent: QWidget
    ) -> None:
        super().__init__(title, parent)
        self.setToolTipsVisible(True)
        self._summaries = summaries
        self._reasons: Mapping[str, str] | None = None
        self.choices: dict[str, QAction] = {}
        self.notes: list[QAction] = []
        group = QActionGroup(self)
        group.triggered.connect(lambda action: self.chosen.emit(action.data()))
        for name, summary in summaries.items():
            action = self.choices[name] = self.addAction(f"{name}  \u2014  {summary}")
            action.setData(name)
            action.setCheckable(True)
            action.setChecked(name == current)
            group.addAction(action)
        self.addSeparator()
        self.grey_out({})

    def picker(self, title: str, tip: str) -> QToolButton:
        """A button that opens the menu, and names the choice."""
        button = menu_button("", self, tip)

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
            action.setEnabled(name not in reasons)
            action.setToolTip(plain_tooltip(reasons.get(name) or self._summaries[name]))
        while self.notes:
            self.removeAction(note := self.notes.pop())
            note.deleteLater()
        refused = ((name, reasons[name]) for name in self.choices if name in reasons)
        for reason, names in names_by_reason(refused).items():
            text = f"{family_of(names)}: {reason}"
            note = self.addAction(
                menu_text(textwrap.shorten(text, _REASON_LENGTH, placeholder="…"))
            )
            note.setToolTip(plain_tooltip(reason))
            note.setEnabled(False)
            self.notes.append(note)
