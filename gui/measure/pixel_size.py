"""Asking for the size of a pixel, to use in place of the file's."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from tileloupe.gui.session.store import SessionStore
from tileloupe.gui.session.tables import SIZES
from tileloupe.gui.text import plain_label
from tileloupe.kernels.chain.parameters.numbers import read_number
from tileloupe.tiles.metadata import PixelSize
from tileloupe.tiles.units import MICROMETRE, plain_unit

_LONGEST_UNIT = 12


def ask_for_pixel_size(store: SessionStore, parent: QWidget) -> "PixelSizeDialog":
    def take() -> None:
        is_stated = dialog.chosen == store.session.cursor.stack.metadata.pixel_size
        own = None if is_stated else dialog.chosen
        store.edit("the pixel size", store.session.with_pixel_size(own))

    dialog = PixelSizeDialog(parent, store.session.image_pixel_size)
    dialog.accepted.connect(take)
    dialog.open()
    return dialog


class PixelSizeDialog(QDialog):
    """The dialog that asks for a pixel size to use in place of the file's."""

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
