"""The dock with the live chart of frame times."""

from PySide6.QtWidgets import QHBoxLayout

from tileloupe.gui.dock import Dock, Panel
from tileloupe.gui.lab.timeline import Timeline


class ChartDock(Dock):
    """The dock with the live chart of frame times."""

    def __init__(self) -> None:
        super().__init__("Frame times")
        self.timeline = Timeline()
        content = Panel(800, 180)
        layout = QHBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.timeline)
        self.setWidget(content)
