"""Lines in an export's dialog that point to another of the window's commands."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDialog, QFormLayout, QPushButton

from tileloupe.gui.files.export_dialog import ExportDialog
from tileloupe.gui.text import form_row, plain_label
from tileloupe.gui.view.still import Still

# The tick box for replacing, the complaint and the buttons.
_LAST_ROWS = 3


def point_to_table(dialog: QDialog, table: QAction) -> None:
    """With a button that leaves the dialog for that command."""
    button = QPushButton(table.text().replace("&", ""), autoDefault=False)
    button.clicked.connect(dialog.reject)
    button.clicked.connect(table.trigger)
    words = plain_label("This writes filtered images. To count their objects:")
    _form_of(dialog).insertRow(0, form_row(words, button))


def explain_missing_scale_bar(dialog: ExportDialog, still: Still) -> None:
    """For as long as the dialog is set to write a figure."""
    if not still.session.pixel_size:
        words = plain_label("None, as the pixel size is unknown. Set it with Measure > Pixel size.")
    elif "scale" not in still.overlays:
        words = plain_label("None, as it is switched off in the View menu.")
    else:
        return
    form = _form_of(dialog)
    form.insertRow(form.rowCount() - _LAST_ROWS, "Scale bar", words)
    dialog.content.currentIndexChanged.connect(
        lambda: form.setRowVisible(words, dialog.figure is not None)
    )


def _form_of(dialog: QDialog) -> QFormLayout:
    form = dialog.layout()
    assert isinstance(form, QFormLayout)
    return form
