"""The switch for the colour profile, with what becomes of that profile."""

from PySide6.QtWidgets import QHBoxLayout, QWidget

from tileloupe.gui.actions import button_for
from tileloupe.gui.display.editor import DisplayEditor
from tileloupe.gui.text import plain_label
from tileloupe.tiles.colour import UNSTATED
from tileloupe.tiles.display import Display


class ColourRow(QWidget):
    """It is there only for an image that states a profile or primaries."""

    def __init__(self, editor: DisplayEditor) -> None:
        super().__init__()
        self.switch, self.state = button_for(editor.profile), plain_label()
        self.state.setWordWrap(True)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.switch)
        row.addWidget(self.state, 1)
        self.hide()

    def show_display(self, display: Display) -> None:
        self.setVisible(display.space != UNSTATED)
        if display.space != UNSTATED:
            self.switch.setVisible(display.space.conversion is not None)
            self.state.setText(_state_of(display))


def _state_of(display: Display) -> str:
    space = display.space
    if space.fault:
        return f"Not applied: {space.fault}"
    if not space.conversion:
        return "The file's colours are sRGB already"
    if display.conversion or not display.applies_profile:
        return space.name
    if space.is_grey:
        return f"{space.name}: not applied to a colour map or a composite"
    return f"{space.name}: applied only to red, green and blue together"
