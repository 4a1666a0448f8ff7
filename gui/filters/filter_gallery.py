"""What the Filters panel shows while the chain is empty: every filter, by kind."""

from itertools import pairwise

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QToolButton, QVBoxLayout, QWidget

from tileloupe.gui.filters.parts import bold_label, tool_button
from tileloupe.gui.filters.wrapping_row import WrappingRow
from tileloupe.kernels.chain.declaration import Filter
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.filters import by_kind


class FilterGallery(QScrollArea):
    """A button for each filter. They are made when they are first shown."""

    picked = Signal(object)
    """Carries the Filter."""

    def __init__(self, before: QWidget) -> None:
        """Tab goes from `before` to its first button."""
        super().__init__(widgetResizable=True)
        self._before = before
        self.buttons: dict[str, QToolButton] = {}
        self._catalog: Catalog = {}
        self._is_outdated = False
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def set_catalog(self, catalog: Catalog) -> None:
        self._catalog, self._is_outdated = catalog, True
        if self.isVisible():
            self._fill()

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_outdated:
            self._fill()

    def _fill(self) -> None:
        self._is_outdated, self.buttons, content = False, {}, QWidget()
        column = QVBoxLayout(content)
        column.setContentsMargins(8, 2, 6, 6)
        column.setSpacing(2)
        for kind, filters in by_kind(self._catalog).items():
            if filters:
                column.addWidget(bold_label(kind))
                column.addWidget(row := WrappingRow(QSize(3, 3)))
                column.addSpacing(5)
                row.set_members(map(self._new_button, filters))
        column.addStretch()
        self.setWidget(content)
        content.show()
        for first, second in pairwise([self._before, *self.buttons.values()]):
            self.setTabOrder(first, second)

    def _new_button(self, declared: Filter) -> QToolButton:
        name = declared.name
        button = self.buttons[name] = tool_button(name, f"Add {name}", declared.summary)
        button.clicked.connect(lambda: self.picked.emit(declared))
        return button
