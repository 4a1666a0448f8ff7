"""Which series and frame of a file is on show, and the pyramid that is being built for it."""

from PySide6.QtCore import QObject, Signal

from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.pyramid_build import PyramidBuild
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack


class Showing(QObject):
    series_changed = Signal()
    frame_changed = Signal()
    """Only the position within the same series."""

    def __init__(self, image: ImageFile | Source, parent: QObject) -> None:
        super().__init__(parent)
        self.build: PyramidBuild | None = None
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

    def show_image(self, image: ImageFile | Source) -> None:
        earlier = self.file
        self._take(image, 0)
        self.series_changed.emit()
        if earlier:  # It is not closed, since a worker may still be reading it.
            earlier.cache.clear()

    def show_series(self, series: int) -> None:
        self._take(self._image, series)
        self.series_changed.emit()

    def show_position(self, position: int) -> None:
        self._move_to(position)
        self.frame_changed.emit()

    def _take(self, image: ImageFile | Source, series: int) -> None:
        self._image, self.series = image, series
        if isinstance(image, ImageFile):
            self.stack = image.stack(series, tolerant=True)
        else:
            self.stack = Stack.of_source(image)
        self._move_to(0)

    def _move_to(self, position: int) -> None:
        self.stop()
        self.position, self.source = position, self.stack.source_at(position)
        self.build = PyramidBuild(self.file, self.source) if self.file else None

    def stop(self) -> None:
        if self.build:
            self.build.cancel()
