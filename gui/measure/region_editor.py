"""The rectangles and lines on the image, the selected one, and the tool in hand."""

from dataclasses import replace
from enum import Enum, auto
from functools import partial

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command, one_of
from tileloupe.gui.fields import leave_field
from tileloupe.gui.history import History
from tileloupe.kernels.statistics.regions import Point, Region

MOST_REGIONS = 200
Regions = tuple[Region, ...]


class Tool(Enum):
    PAN = auto()
    RECTANGLE = auto()
    LINE = auto()


_TOOLS = {
    Tool.PAN: ("&Pan", "H Esc", "Drag to move the view", "hand-back-right-outline"),
    Tool.RECTANGLE: ("&Rectangle", "M", "Drag to measure a rectangle", "vector-square"),
    Tool.LINE: ("&Line", "L", "Drag to measure a line and its profile", "vector-line"),
}


class RegionEditor(QObject):
    changed = Signal()
    tool_taken = Signal()
    """The user is about to measure."""
    refused = Signal(str)

    def __init__(self, history: History, parent: QObject) -> None:
        super().__init__(parent)
        self._history = history
        self.regions: Regions = ()
        self.index: int | None = None
        """Of the selected one."""
        self.tool = Tool.PAN
        self.tools = {
            tool: command(self, text, keys, tip, partial(self._take, tool), icon)
            for tool, (text, keys, tip, icon) in _TOOLS.items()
        }
        one_of(self, self.tools.values())
        tip = "Remove the selected rectangle or line"
        self.delete = command(self, "&Delete region", "Del Backspace", tip, self._delete)
        self.clear = command(self, "Delete &all regions", "", "Remove them all", self._clear)
        self.select(None)

    @property
    def selected(self) -> Region | None:
        return None if self.index is None else self.regions[self.index]

    def select(self, index: int | None) -> None:
        self.index = index
        self.delete.setEnabled(index is not None)
        self.clear.setEnabled(bool(self.regions))
        self.changed.emit()

    def restore(self, regions: Regions) -> None:
        """Whichever has come or changed is then the selected one."""
        fresh = [index for index, region in enumerate(regions) if region not in self.regions]
        self.regions = regions
        self.select(fresh[-1] if fresh else None)

    def add(self, start: Point, end: Point, is_line: bool, gesture: object = None) -> bool:
        if len(self.regions) >= MOST_REGIONS:
            self.refused.emit(f"there can be {MOST_REGIONS} regions; delete one first")
            return False
        taken = {region.name for region in self.regions}
        names = (f"{'L' if is_line else 'R'}{n}" for n in range(1, MOST_REGIONS + 1))
        region = Region(next(name for name in names if name not in taken), start, end, is_line)
        self._edit(f"drawing {region.name}", (*self.regions, region), gesture)
        return True

    def put(self, index: int, region: Region, gesture: object = None) -> None:
        regions = (*self.regions[:index], region, *self.regions[index + 1 :])
        self._edit("the region", regions, gesture)

    def rename(self, index: int, name: str) -> None:
        self.put(index, replace(self.regions[index], name=name.strip() or self.regions[index].name))

    def _take(self, tool: Tool) -> None:
        self.tool = tool
        leave_field(discards=True)
        if tool is not Tool.PAN:
            self.tool_taken.emit()

    def _delete(self) -> None:
        kept = (region for index, region in enumerate(self.regions) if index != self.index)
        self._edit("deleting a region", tuple(kept))

    def _clear(self) -> None:
        self._edit("deleting the regions", ())

    def _edit(self, text: str, after: Regions, gesture: object = None) -> None:
        if after != (before := self.regions):
            self.restore(after)
            self._history.note(text, self.restore, before, after, gesture)
