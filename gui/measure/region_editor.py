"""The tools and commands that edit the session's regions."""

from dataclasses import replace
from enum import Enum, auto
from functools import partial
from operator import attrgetter

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command, one_of
from tileloupe.gui.fields import leave_field
from tileloupe.gui.session.regions import Regions
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.statistics.regions import Point, Region
from tileloupe.tiles.errors import TileloupeError


class Tool(Enum):
    """What a drag on the canvas does."""

    PAN = auto()
    RECTANGLE = auto()
    LINE = auto()


_TOOLS = {
    Tool.PAN: ("&Pan", "H Esc", "Drag to move the view", "hand-back-right-outline"),
    Tool.RECTANGLE: ("&Rectangle", "M", "Drag to measure a rectangle", "vector-square"),
    Tool.LINE: ("&Line", "L", "Drag to measure a line and its profile", "vector-line"),
}


class RegionEditor(QObject):
    """The region tools and commands. Each change of the regions is an undo step."""

    tool_taken = Signal()
    """The user is about to measure."""
    refused = Signal(str)

    def __init__(self, store: SessionStore, parent: QObject) -> None:
        super().__init__(parent)
        self._store, self.tool = store, Tool.PAN
        self.tools = {
            tool: command(self, text, keys, tip, partial(self._take, tool), icon)
            for tool, (text, keys, tip, icon) in _TOOLS.items()
        }
        one_of(self, self.tools.values())
        tip = "Remove the selected rectangle or line"
        self.delete = command(self, "&Delete region", "Del Backspace", tip, self._delete)
        self.clear = command(self, "Delete &all regions", "", "Remove them all", self._clear)
        self.action_groups = ((self.delete, self.clear),)
        store.watch(attrgetter("regions"), self._follow)

    @property
    def regions(self) -> Regions:
        """Where they lie in the picture."""
        return self._store.session.shown_regions

    @property
    def _as_drawn(self) -> Regions:
        """Edits start from these, so that no region is rounded to another picture's pixels."""
        return self._store.session.regions

    def select(self, index: int | None) -> None:
        self._store.set(replace(self._store.session, regions=self._as_drawn.selecting(index)))

    def add(self, start: Point, end: Point, is_line: bool, gesture: object = None) -> bool:
        try:
            placement = self._store.session.shown.source.placement
            regions = self._as_drawn.with_new(start, end, is_line, placement)
        except TileloupeError as error:
            self.refused.emit(str(error))
            return False
        self._edit(f"drawing {regions.items[-1].name}", regions, gesture)
        return True

    def put(self, index: int, region: Region, gesture: object = None) -> None:
        self._edit("the region", self._as_drawn.with_changed(index, region), gesture)

    def rename(self, index: int, name: str) -> None:
        region = self._as_drawn.items[index]
        self.put(index, replace(region, name=name.strip() or region.name))

    def _follow(self) -> None:
        self.delete.setEnabled(self.regions.index is not None)
        self.clear.setEnabled(bool(self.regions.items))

    def _take(self, tool: Tool) -> None:
        self.tool = tool
        leave_field(discards=True)
        if tool is not Tool.PAN:
            self.tool_taken.emit()

    def _delete(self) -> None:
        self._edit("deleting a region", self._as_drawn.without_selected())

    def _clear(self) -> None:
        self._edit("deleting the regions", Regions())

    def _edit(self, text: str, regions: Regions, gesture: object = None) -> None:
        self._store.edit(text, replace(self._store.session, regions=regions), gesture)
