"""A row for each channel: whether it is shown, its colour and its limits."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QColorDialog, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from tileloupe.gui.actions import command, fill
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.theme import TICK_BOX_STYLE
from tileloupe.tiles.display import COLOURS, Display
from tileloupe.tiles.metadata import Colour

_MOST_ROWS_IN_SIGHT = 5


def _swatch(colour: Colour) -> QIcon:
    square = QPixmap(12, 12)
    square.fill(QColor(*colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


class ChannelList(QTreeWidget):
    """The list of channels, with each one's tick, colour and limits."""

    def __init__(self, editor: DisplayEditor) -> None:
        super().__init__(columnCount=2)
        self.setStyleSheet(f"QTreeWidget{TICK_BOX_STYLE}")
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self._editor = editor
        self._shown: tuple[int, ...] = ()
        self.rows: list[QTreeWidgetItem] = []
        self.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.setToolTip("Tick what to show. Select channels to set their limits or their colour.")
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.colour_menu = QMenu("Channel c&olour", self)
        tip = "For the selected channel of a composite"
        named = [
            command(self, name, "", tip, partial(self._set_colour, colour))
            for name, colour in COLOURS.items()
        ]
        for action, colour in zip(named, COLOURS.values(), strict=True):
            action.setIcon(_swatch(colour))
        fill(self.colour_menu, named, [command(self, "Other…", "", tip, self._ask_for_colour)])
        self.itemChanged.connect(self._on_ticked)
        self.itemDoubleClicked.connect(lambda: self.colour_menu.popup(self.cursor().pos()))

    @property
    def selected(self) -> tuple[int, ...]:
        """The selected channels that are on show, or all on show if there is none."""
        shown = self._editor.display.channels
        return tuple(c for c in shown if c < len(self.rows) and self.rows[c].isSelected()) or shown

    def rebuild(self, names: list[str], display: Display) -> None:
        with QSignalBlocker(self):
            self.clear()
            self.rows = [QTreeWidgetItem([name]) for name in names]
            self.addTopLevelItems(self.rows)
            self._shown = ()
        self.show_display(display)
        in_sight = min(len(names), _MOST_ROWS_IN_SIGHT)
        self.setFixedHeight(in_sight * self.sizeHintForRow(0) + 2 * self.frameWidth())
        self.setVisible(len(names) > 1)

    def show_display(self, display: Display) -> None:
        self.colour_menu.setEnabled(display.alone is None)
        with QSignalBlocker(self):
            if display.channels != self._shown:
                self._shown = display.channels
                self._select_among(display)
            states = zip(self.rows, display.colours, display.ranges, strict=False)
            for channel, (row, colour, (low, high)) in enumerate(states):
                is_shown = channel in display.channels
                row.setCheckState(0, Qt.CheckState.Checked if is_shown else Qt.CheckState.Unchecked)
                row.setIcon(0, _swatch(colour))
                row.setText(1, f"{low:.6g} to {high:.6g} " if is_shown else "")

    def _select_among(self, display: Display) -> None:
        rows = [self.rows[channel] for channel in display.channels if channel < len(self.rows)]
        is_rgb = display.is_rgb or bool(display.rgb_channels)
        if is_rgb or not any(row.isSelected() for row in rows):
            self.clearSelection()
            for row in rows[: None if is_rgb else 1]:
                row.setSelected(True)

    def _on_ticked(self, row: QTreeWidgetItem) -> None:
        is_ticked = row.checkState(0) is Qt.CheckState.Checked
        self._editor.tick(self.indexOfTopLevelItem(row), is_ticked)
        self.show_display(self._editor.display)  # After a refusal too.

    def _set_colour(self, colour: Colour) -> None:
        picked = [self.indexOfTopLevelItem(row) for row in self.selectedItems()]
        current = self.currentIndex().row()
        self._editor.set_colour(current if current in picked else self.selected[0], colour)

    def _ask_for_colour(self) -> None:
        if (colour := QColorDialog.getColor(parent=self)).isValid():
            self._set_colour((colour.red(), colour.green(), colour.blue()))
