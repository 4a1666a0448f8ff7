"""The list of keys, made from the window's menus so that it is never out of date."""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from PySide6.QtGui import QAction, QKeySequence, QTextDocumentFragment
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QMainWindow,
    QMenu,
    QTextBrowser,
    QVBoxLayout,
)

from tileloupe.gui.layout import fit_to_screen


class _Shortcut(NamedTuple):
    keys: list[str]
    name: str
    effect: str

    def matches(self, search: str) -> bool:
        """One letter asks for that key, since nearly every name has it."""
        keys = [key.casefold() for key in self.keys]
        if len(search) == 1:
            return any(key == search or key.endswith(f"+{search}") for key in keys)
        said = " ".join([*keys, self.name, self.effect]).casefold()
        return all(word in said for word in search.split())

    def as_row(self) -> str:
        keys = " or ".join(f"<b>{escape(key)}</b>" for key in self.keys)
        return (
            f'<tr><td width="24%">{keys}</td><td width="28%">{escape(self.name)}</td>'
            f"<td>{escape(self.effect)}</td></tr>"
        )


class ShortcutsDialog(QDialog):
    """Every command that has a key, by menu, with a search field."""

    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self.setWindowTitle("Shortcuts")
        self._menus = {
            _name_of(entry): list(_shortcuts_in(entry)) for entry in window.menuBar().actions()
        }
        self.search = QLineEdit(placeholderText="Search for a command or a key")
        self.search.setAccessibleName("Search the shortcuts")
        self.search.textChanged.connect(self._show)
        self.text = QTextBrowser()
        self.text.setAccessibleName("Shortcuts")
        self.text.document().setDocumentMargin(12)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        buttons.rejected.connect(self.reject)
        column = QVBoxLayout(self)
        for widget in (self.search, self.text, buttons):
            column.addWidget(widget)
        fit_to_screen(self, 900, 760)
        self._show()

    def _show(self) -> None:
        search, groups = self.search.text().strip().casefold(), []
        for menu, shortcuts in self._menus.items():
            if rows := "".join(each.as_row() for each in shortcuts if each.matches(search)):
                table = f'<table width="100%" cellpadding="2">{rows}</table>'
                groups.append(f'<h3 style="margin-bottom: 4px">{escape(menu)}</h3>{table}')
        self.text.setHtml("".join(groups) or "No shortcut matches.")


def _shortcuts_in(entry: QAction) -> Iterator[_Shortcut]:
    if menu := QMenu.menuInAction(entry):
        for action in menu.actions():
            yield from _shortcuts_in(action)
    elif entry.shortcuts():
        keys = [each.toString(QKeySequence.SequenceFormat.NativeText) for each in entry.shortcuts()]
        yield _Shortcut(keys, _name_of(entry), _effect_of(entry))


def _name_of(action: QAction) -> str:
    return re.sub("&(.)", r"\1", action.text()).rstrip("…")


def _effect_of(action: QAction) -> str:
    """Its tooltip, without the key that `described` has put at the end."""
    tip = QTextDocumentFragment.fromHtml(action.toolTip()).toPlainText()
    said, bracket, key = tip.rpartition(" (")
    return said if bracket and QKeySequence(key.removesuffix(")")) == action.shortcut() else tip
