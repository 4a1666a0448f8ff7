"""The size of a pixel: the file's, or the user's in its place."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from tileloupe.gui.history import History
from tileloupe.gui.text import plain_label
from tileloupe.kernels.parameters.numbers import read_number
from tileloupe.kernels.statistics.regions import ONE_PIXEL
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import MICROMETRE, plain_unit

SIZES = 1e-30, 1e30
_LONGEST_UNIT = 12
_Kind = tuple[Path, PixelSize | None]


class Calibration(QObject):
    changed = Signal()

    def __init__(self, history: History, parent: QWidget) -> None:
        super().__init__(parent)
        self._history, self._window = history, parent
        self._kind: _Kind = Path(), None
        self._owns: dict[_Kind, PixelSize | None] = {}

    @property
    def stated(self) -> PixelSize | None:
        return self._kind[1]

    @property
    def own(self) -> PixelSize | None:
        return self._owns.get(self._kind)

    @property
    def known(self) -> PixelSize | None:
        return self.own or self.stated

    @property
    def size(self) -> PixelSize:
        return self.known or ONE_PIXEL

    def follow_file(self, folder: Path, stated: PixelSize | None) -> None:
        """The user's size holds for the files of one folder that state the same."""
        self._kind = folder, stated
        self.changed.emit()

    def restore(self, own: PixelSize | None, kind: _Kind | None = None) -> None:
        self._owns[kind or self._kind] = own
        self.changed.emit()

    def ask(self) -> "PixelSizeDialog":
        dialog = PixelSizeDialog(self._window, self.known)
        dialog.accepted.connect(lambda: self._set(dialog.chosen))
        dialog.open()
        return dialog

    def _set(self, own: PixelSize | None) -> None:
        own = None if own == self.stated else own
        if own != (before := self.own):
            self.restore(own)
            self._history.note(
                "the pixel size", partial(self.restore, kind=self._kind), before, own
            )


class PixelSizeDialog(QDialog):
    def __init__(self, parent: QWidget, known: PixelSize | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Pixel size")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.chosen: PixelSize | None = None
        self.across = QLineEdit(
            f"{known.x:.10g}" if known else "", placeholderText="the file's own"
        )
        self.down = QLineEdit(placeholderText="the same")
        self.down.setText(f"{known.y:.10g}" if known and known.y != known.x else "")
        self.unit = QComboBox(editable=True)
        self.unit.addItems(["nm", MICROMETRE, "mm", "m"])
        self.unit.setCurrentText(known.unit if known else MICROMETRE)
        self.complaint = plain_label()
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Ok | kinds.Cancel)
        buttons.accepted.connect(self._accept_if_possible)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        for label, field in (("Width", self.across), ("Height", self.down), ("Unit", self.unit)):
            form.addRow(label, field)
        form.addRow(self.complaint)
        form.addRow(buttons)

    def _accept_if_possible(self) -> None:
        across, down = self.across.text().strip(), self.down.text().strip()
        x, y, unit = read_number(across), read_number(down or across), self.unit.currentText()
        if not (across or down):
            self.accept()
        elif not (x and y and all(SIZES[0] <= side <= SIZES[1] for side in (x, y))):
            self.complaint.setText("A size is a number above 0, such as 0.65")
        elif not 0 < len(unit.strip()) <= _LONGEST_UNIT:
            self.complaint.setText(f"A unit has 1 to {_LONGEST_UNIT} letters")
        else:
            self.chosen = PixelSize(x, y, plain_unit(unit))
            self.accept()
