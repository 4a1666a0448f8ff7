"""The tools and commands that edit the session's regions."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum
from functools import partial
from operator import attrgetter

from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, Signal

from tileloupe.gui.actions import command, one_of
from tileloupe.gui.fields import leave_field
from tileloupe.gui.measure import reshaping
from tileloupe.gui.session.regions import Regions
from tileloupe.gui.session.store import SessionStore
from tileloupe.kernels.statistics.regions import Kind, Point, Region
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.source import bounds_of


class Tool(Enum):
    """What the mouse does on the canvas."""

    PAN = None
    RECTANGLE = Kind.RECTANGLE
    ELLIPSE = Kind.ELLIPSE
    POLYGON = Kind.POLYGON
    FREEHAND = Kind.FREEHAND
    LINE = Kind.LINE
    POINT = Kind.POINT

    @property
    def kind(self) -> Kind | None:
        """That of the regions that it draws."""
        return None if self is Tool.PAN else Kind(self.value)


_POLYGON_TIP = "Click the corners of a polygon; end with Enter, a double-click or the first corner"
_TOOLS = {
    Tool.PAN: ("&Pan", "H Esc", "Drag to move the view", "hand-back-right-outline"),
    Tool.RECTANGLE: ("&Rectangle", "M", "Drag to measure a rectangle", "vector-square"),
    Tool.ELLIPSE: ("&Ellipse", "E", "Drag to measure an ellipse", "vector-ellipse"),
    Tool.POLYGON: ("Pol&ygon", "Y", _POLYGON_TIP, "vector-polygon"),
    Tool.FREEHAND: ("&Freehand", "Q", "Drag around an area to measure it", "lasso"),
    Tool.LINE: ("&Line", "L", "Drag to measure a line and its profile", "vector-line"),
    Tool.POINT: ("Poin&t", "T", "Click to measure one pixel", "crosshairs"),
}


class RegionEditor(QObject):
    """The region tools and commands. Each change of the regions is an undo step."""

    tool_taken = Signal()
    """The user is about to measure."""
    tool_changed = Signal()
    refused = Signal(str)

    def __init__(self, store: SessionStore, parent: QObject) -> None:
        super().__init__(parent)
        self._store, self.tool = store, Tool.PAN
        self.tools = {
            tool: command(self, text, keys, tip, partial(self._take, tool), icon)
            for tool, (text, keys, tip, icon) in _TOOLS.items()
        }
        one_of(self, self.tools.values())
        tip = "Remove the selected region"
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

    def add(self, start: Point, end: Point, is_line: bool) -> bool:
        """A rectangle or a line between two pixels of the picture."""
        kind = Kind.LINE if is_line else Kind.RECTANGLE
        return self.add_shape(kind, Region.between("", start, end, kind).corners)

    def add_shape(self, kind: Kind, corners: ArrayLike, gesture: object = None) -> bool:
        """At positions in the picture. False if it is refused."""
        try:
            placement = self._store.session.shown.source.placement
            regions = self._as_drawn.with_new(Region.of("", kind, [corners], placement))
        except TileloupeError as error:
            self.refused.emit(str(error))
            return False
        self._edit(f"drawing {regions.items[-1].name}", regions, gesture)
        return True

    def add_imported(self, regions: Sequence[Region]) -> None:
        """Raises TileloupeError if there is no room for them all."""
        self._edit("importing regions", self._as_drawn.with_more(regions))

    def put(self, index: int, region: Region, gesture: object = None) -> None:
        self._edit("the region", self._as_drawn.with_changed(index, region), gesture)

    def nudge(self, across: int, down: int) -> None:
        """Move the selected region by the picture's pixels. A run of these is one edit."""
        if region := self.regions.selected:
            assert self.regions.index is not None
            bounds = bounds_of(self._store.session.shown.source)
            moved = reshaping.moved_by(region, across, down, bounds)
            self.put(self.regions.index, moved, gesture=self)

    def rename(self, index: int, name: str) -> None:
        region = self._as_drawn.items[index]
        self.put(index, replace(region, name=name.strip() or region.name))

    def _follow(self) -> None:
        self.delete.setEnabled(self.regions.index is not None)
        self.clear.setEnabled(bool(self.regions.items))

    def _take(self, tool: Tool) -> None:
        if tool is not self.tool:
            self.tool = tool
            self.tool_changed.emit()
        leave_field(discards=True)
        if tool is not Tool.PAN:
            self.tool_taken.emit()

    def _delete(self) -> None:
        self._edit("deleting a region", self._as_drawn.without_selected())

    def _clear(self) -> None:
        self._edit("deleting the regions", Regions())

    def _edit(self, text: str, regions: Regions, gesture: object = None) -> None:
        self._store.edit(text, self._store.session.with_regions(regions), gesture)
