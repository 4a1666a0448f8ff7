"""Thumbnails for the file list, made in workers for the rows in sight only."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage

from tileloupe.gui.overlays.overlay import image_of
from tileloupe.gui.task import LatestTask
from tileloupe.kernels.errors import reason_for
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.paths import status_of
from tileloupe.tiles.thumbnail import Thumbnail, thumbnail_of

SIZE = QSize(72, 54)
# Enough for a screen of scale 2, with some to average.
_MADE_SIDE, _KEPT_SIZE = 4 * SIZE.width(), SIZE * 2
_WORKERS, _MOST_KEPT = 2, 400


class FilePreview(NamedTuple):
    """What the list shows of a file."""

    image: QImage | None
    caption: str
    failure: str
    changed_ns: int | None


class Thumbnails(QObject):
    """The previews that were used last, and the workers that make more."""

    made = Signal()

    def __init__(
        self, wanted: Callable[[], Iterable[Path]], limits: Limits, parent: QObject
    ) -> None:
        """`wanted` gives the files in sight. It is asked whenever a worker is free."""
        super().__init__(parent)
        self._wanted, self._limits = wanted, limits
        self._kept = OrderedDict[Path, FilePreview]()
        self._at_work: dict[LatestTask, Path] = {}
        self._tasks = [LatestTask(self, is_long=True) for _ in range(_WORKERS)]
        for task in self._tasks:
            task.answered.connect(partial(self._take, task))

    def of(self, path: Path) -> FilePreview | None:
        if preview := self._kept.get(path):
            self._kept.move_to_end(path)
        return preview

    def make_wanted(self) -> None:
        taken = set(self._at_work.values())
        lacking = (path for path in self._wanted() if path not in self._kept and path not in taken)
        free = [task for task in self._tasks if task not in self._at_work]
        for task, path in zip(free, lacking, strict=False):
            self._at_work[task] = path
            task.start(partial(_make, path, self._limits))

    def forget_failures(self) -> None:
        """A file that was being written may be whole by now."""
        for path in [path for path, preview in self._kept.items() if preview.failure]:
            del self._kept[path]

    def forget_if_older(self, path: Path, changed_ns: int) -> None:
        if (preview := self._kept.get(path)) and preview.changed_ns != changed_ns:
            del self._kept[path]

    def _take(self, task: LatestTask, answer: tuple[Thumbnail | str, int | None]) -> None:
        found, changed_ns = answer
        if isinstance(found, str):
            preview = FilePreview(None, "no preview", found, changed_ns)
        else:
            smooth = Qt.TransformationMode.SmoothTransformation
            image = image_of(found.rgb)
            fitted = image.size().scaled(_KEPT_SIZE, Qt.AspectRatioMode.KeepAspectRatio)
            image = image.scaled(fitted.expandedTo(QSize(2, 2)), mode=smooth)
            preview = FilePreview(image, found.caption, "", changed_ns)
        self._kept[self._at_work.pop(task)] = preview
        if len(self._kept) > _MOST_KEPT:
            self._kept.popitem(last=False)
        self.made.emit()
        self.make_wanted()


def _make(path: Path, limits: Limits, token: Token) -> tuple[Thumbnail | str, int | None]:
    """The thumbnail or the reason why there is none, and the date of the file."""
    status = status_of(path)
    changed_ns = status.st_mtime_ns if status else None
    try:
        return thumbnail_of(path, _MADE_SIDE, limits, token), changed_ns
    except Exception as error:  # One strange file must not hold up the rest.
        return reason_for(error), changed_ns
