"""The fields for a figure's size."""

from PySide6.QtWidgets import QSpinBox, QWidget

from tileloupe.gui.text import plain_label, side_by_side
from tileloupe.gui.view.figure import LARGEST_SIDE, Area, Figure

# A field that stopped at the largest size would drop a typed digit, and say nothing.
_LARGEST_TYPED = 2**31 - 1


class SizeFields(QWidget):
    """A figure's width and height, which keep the proportions of its area."""

    def __init__(self, pictures: int) -> None:
        super().__init__()
        self.figure = Figure(Area(0, 0, 1, 1), 1, pictures)
        self.across, self.down = (
            QSpinBox(prefix=f"{name} ", minimum=1, maximum=_LARGEST_TYPED) for name in "wh"
        )
        self._remark = plain_label()
        row = side_by_side(self.across, self.down, self._remark)
        row.setContentsMargins(0, 0, 0, 0)
        row.setStretchFactor(self._remark, 1)
        self.setLayout(row)
        self.across.setSingleStep(pictures)
        self.across.valueChanged.connect(self._follow_width)
        self.down.valueChanged.connect(self._follow_height)
        for box in (self.across, self.down):
            box.editingFinished.connect(self._show)

    def suggest_for(self, area: Area) -> None:
        self.figure = Figure.suggested_for(area, self.figure.pictures)
        self._show()

    def _follow_width(self, width: int) -> None:
        pictures = self.figure.pictures
        self.figure = Figure(self.figure.area, max(width // pictures, 1), pictures)
        self._show(typed_in=self.across)

    def _follow_height(self, height: int) -> None:
        self.figure = Figure.of_height(self.figure.area, height, self.figure.pictures)
        self._show(typed_in=self.down)

    def _show(self, typed_in: QSpinBox | None = None) -> None:
        for box, value in ((self.across, self.figure.width), (self.down, self.figure.height)):
            if box is not typed_in:
                box.blockSignals(True)
                box.setValue(min(value, _LARGEST_TYPED))
                box.blockSignals(False)
        self._remark.setText(f"{self.figure.zoom * 100:.4g}%, at most {LARGEST_SIDE} a side")
