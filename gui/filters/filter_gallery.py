"""What the Filters panel shows while the chain is empty: every filter, by kind."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea, QToolButton, QVBoxLayout, QWidget

from tileloupe.gui.filters.wrapping_row import WrappingRow
from tileloupe.gui.text import menu_text, plain_label, plain_tooltip
from tileloupe.kernels.chain.syntax import Catalog
from tileloupe.kernels.filters import by_kind


class FilterGallery(QScrollArea):
    """A button for each filter. They are made when they are first shown."""

    picked = Signal(object)
    """Carries the Filter."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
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
                title, row = plain_label(kind), WrappingRow(QSize(3, 3))
                font = title.font()
                font.setBold(True)
                title.setFont(font)
                column.addWidget(title)
                column.addWidget(row)
                column.addSpacing(5)
                row.set_members(
                    self._new_button(each.name, each.summary, partial(self.picked.emit, each))
                    for each in filters
                )
        column.addStretch()
        self.setWidget(content)
        content.show()

    def _new_button(self, name: str, summary: str, pick: Callable[[], None]) -> QToolButton:
        button = self.buttons[name] = QToolButton()
        button.setText(menu_text(name))
        button.setToolTip(plain_tooltip(summary))
        button.setAccessibleName(f"Add {name}")
        button.clicked.connect(lambda: pick())
        return button
