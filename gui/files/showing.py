"""Which series and frame of a file is on show, and the pyramid that is being built for it."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack

_KEPT_FRAMES = 16


class Showing(QObject):
    series_changed = Signal(bool)
    """Carries whether the image is to be shown as the one before was."""
    frame_changed = Signal()
    """Only the position within the same series."""
    live_frame_arrived = Signal()

    def __init__(self, image: ImageFile | Source, parent: QObject) -> None:
        super().__init__(parent)
        self.build: PyramidBuild | None = None
        self.source_at: Callable[[int], Source]
        self.source: Source
        self._image: ImageFile | Source
        self._take(image, 0)

    @property
    def file(self) -> ImageFile | None:
        return self._image if isinstance(self._image, ImageFile) else None

    @property
    def series_names(self) -> list[str]:
        every = self.file.contents.series if self.file else []
        return [
            f"{number}: {each.metadata.name or 'x'.join(map(str, each.upright_size()))}"
            for number, each in enumerate(every)
        ]

    @property
    def indices(self) -> tuple[int, ...]:
        """The position, along each axis."""
        sizes = [axis.size for axis in self.stack.axes]
        return tuple(map(int, np.unravel_index(self.position, sizes)))

    @property
    def channel_names(self) -> list[str]:
        layout, notes = self.source.format, self.stack.metadata
        usual = ("red", "green", "blue") if notes.is_rgb else ()
        names = [*map(str, range(layout.colour_channels)), *["alpha"] * layout.has_alpha]
        for channel, name in enumerate((notes.channel_names or usual)[: len(names)]):
            names[channel] = f"{channel}: {name}" if name else names[channel]
        return names

    def beside(self, ending: str) -> Path:
        """A name for a new file that goes with the image."""
        path = self.file.path.absolute() if self.file else Path.cwd() / "image"
        return path.with_name(path.stem.removesuffix(".ome") + ending)

    def show_image(self, image: ImageFile | Source, keeps_view: bool = False) -> None:
        earlier, count = (
            self.file,
            len(image.contents.series) if isinstance(image, ImageFile) else 1,
        )
        series = self.series if keeps_view and self.series < count else 0
        self._take(image, series, self.indices if keeps_view else ())
        self.series_changed.emit(keeps_view)
        if earlier and earlier is not image:  # Not closed, since a worker may still be reading it.
            earlier.cache.clear()

    def show_live(self, frame: Source) -> None:
        if frame.lineage is not self.source.lineage:
            self.show_image(frame, keeps_view=True)
            return
        self._image = self.source = frame
        self.stack = Stack.of_source(frame)
        self.source_at = self.stack.source_at
        self.live_frame_arrived.emit()

    def show_series(self, series: int) -> None:
        self._take(self._image, series)
        self.series_changed.emit(False)

    def stepped(self, axis: int, by: int) -> int:
        """The position that many steps along an axis. It wraps around."""
        indices = list(self.indices)
        indices[axis] += by
        return int(np.ravel_multi_index(indices, [each.size for each in self.stack.axes], "wrap"))

    def show_position(self, position: int) -> None:
        self._move_to(position)
        self.frame_changed.emit()

    def _take(self, image: ImageFile | Source, series: int, indices: tuple[int, ...] = ()) -> None:
        self._image, self.series = image, series
        if isinstance(image, ImageFile):
            self.stack = image.stack(series, tolerant=True)
        else:
            self.stack = Stack.of_source(image)
        # A frame that was read ahead keeps its reduced levels only as long as it is the same one.
        self.source_at = lru_cache(_KEPT_FRAMES)(self.stack.source_at)
        sizes = [axis.size for axis in self.stack.axes]
        fits = bool(sizes) and len(indices) == len(sizes)
        self._move_to(int(np.ravel_multi_index(indices, sizes, "clip")) if fits else 0)

    def _move_to(self, position: int) -> None:
        self.stop()
        self.position, self.source = position, self.source_at(position)
        self.build = PyramidBuild(self.file, self.source) if self.file else None

    def stop(self) -> None:
        if self.build:
            self.build.cancel()

    def close(self) -> None:
        self.stop()
        if self.file:
            self.file.cache.clear()
        self.deleteLater()
