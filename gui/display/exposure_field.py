"""The exposure as a number of stops to type or step."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDoubleSpinBox

from tileloupe.gui.display.editor import EXPOSURE_STEP, DisplayEditor
from tileloupe.tiles.display import MOST_STOPS


class ExposureField(QDoubleSpinBox):
    """The exposure of a linear image."""

    def __init__(self, editor: DisplayEditor) -> None:
        super().__init__(
            minimum=-MOST_STOPS, maximum=MOST_STOPS, singleStep=EXPOSURE_STEP, suffix=" stops"
        )
        self._editor = editor
        self.setKeyboardTracking(False)
        self.setToolTip("Each stop doubles the light on the screen. No data changes.")
        self.valueChanged.connect(editor.set_exposure)

    def show_exposure(self) -> None:
        with QSignalBlocker(self):
            self.setValue(self._editor.display.exposure)
        self.setEnabled(self._editor.display.has_exposure)
