"""Choosing a filter to add: by searching, or from a menu of kinds."""

from functools import partial

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtWidgets import (
    QCompleter,
    QHBoxLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from tileloupe.gui.fields import focus_picture
from tileloupe.gui.text import plain_label, plain_tooltip
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.steps import spelling_key
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.filters import by_kind
from tileloupe.kernels.presets import PRESETS, counts_objects, summary_of


def search(text: str, catalog: Catalog) -> list[Filter]:
    """Filters whose name or summary has the text, best first, or else any of its words."""
    wanted = spelling_key(text)

    def distance(declared: Filter) -> int | None:
        name = spelling_key(declared.name)
        in_summary = text.strip().lower() in declared.summary.lower()
        matches = name == wanted, name.startswith(wanted), wanted in name, in_summary
        return matches.index(True) if any(matches) else None

    ranked = [
        (d, declared) for declared in catalog.values() if (d := distance(declared)) is not None
    ]
    if not ranked and len(words := text.split()) > 1:
        longest_first = sorted((word for word in words if len(word) > 3), key=len, reverse=True)
        found = {each.name: each for word in longest_first for each in search(word, catalog)}
        return list(found.values())
    return [declared for _, declared in sorted(ranked, key=lambda pair: pair[0])] if wanted else []


class FilterPicker(QWidget):
    """A search field and an Add button, whose menu is also the window's Filter menu."""

    picked = Signal(object)
    """Carries the Filter."""
    preset_picked = Signal(object)
    """Carries the recipe's Path."""

    def __init__(self) -> None:
        super().__init__()
        self.field = QLineEdit(placeholderText="Search filters (Ctrl+F)")
        self.field.setAccessibleName("Search filters")
        self.no_match = plain_label()
        self.no_match.setWordWrap(True)
        self.no_match.hide()
        self._matches = QStringListModel(self)
        self.completer = QCompleter(self._matches, self)
        self.completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        self.completer.setWidget(self.field)
        self.completer.activated.connect(self._pick_best, Qt.ConnectionType.DirectConnection)
        self.field.textEdited.connect(self._show_matches)
        self.field.returnPressed.connect(lambda: self._pick_best(self._highlighted()))
        self.menu = QMenu("F&ilter", self)
        self.button = QPushButton("Add")
        self.button.setAccessibleName("Add a filter")
        self.button.setMenu(self.menu)
        column, row = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(6, 4, 6, 0)
        column.addLayout(row)
        column.addWidget(self.no_match)
        row.addWidget(self.field, 1)
        row.addWidget(self.button)
        self._catalog: Catalog = {}

    def set_catalog(self, catalog: Catalog) -> None:
        self._catalog = catalog
        for submenu in self.menu.findChildren(QMenu):
            submenu.deleteLater()
        self.menu.clear()
        for kind, filters in by_kind(catalog).items():
            submenu = self.menu.addMenu(kind)
            submenu.setToolTipsVisible(True)
            submenu.setEnabled(bool(filters))
            for declared in filters:
                action = submenu.addAction(declared.name)
                action.setToolTip(plain_tooltip(declared.summary))
                action.triggered.connect(partial(self._pick_best, declared.name))
        self.menu.addSeparator()
        presets = self.menu.addMenu("Presets")
        presets.setToolTipsVisible(True)
        for name, path in PRESETS.items():
            if not counts_objects(path):
                action = presets.addAction(name)
                action.setToolTip(plain_tooltip(f"{summary_of(path)} It replaces the chain."))
                action.triggered.connect(lambda _=False, path=path: self.preset_picked.emit(path))

    def start_search(self) -> None:
        """What is typed next replaces the last search."""
        self.field.setFocus()
        self.field.selectAll()

    def _show_matches(self, text: str) -> None:
        names = [declared.name for declared in search(text, self._catalog)]
        self._matches.setStringList(names)
        self.completer.complete()
        if preset := PRESETS.get(text.strip().lower()):
            menu = "Objects" if counts_objects(preset) else "Filter"
            self.no_match.setText(f"No filter matches, but {menu} > Presets has {preset.stem}.")
        else:
            self.no_match.setText("No filter matches. Add lists them all.")
        self.no_match.setVisible(bool(text.strip()) and not names)

    def _highlighted(self) -> str:
        popup = self.completer.popup()
        name = popup.currentIndex().data() if popup and popup.isVisible() else None
        return name or self.field.text()

    def _pick_best(self, text: str) -> None:
        if matches := search(text, self._catalog):
            self.field.clear()
            focus_picture(self.field)
            self._show_matches("")
            self.picked.emit(matches[0])
