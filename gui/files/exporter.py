"""An export or a batch in the background."""

from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QObject, QTimer, Signal

from tileloupe.gui.files.folder_run import MEMORY_SHARE, FolderRun
from tileloupe.kernels.chain import Chain
from tileloupe.kernels.errors import reason_for
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.background import in_background
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.stack import Stack

_POLL_MS = 50


class Exporter(QObject):
    advanced = Signal(str, float)
    ended = Signal(str)
    """Carries what there is to say."""
    batch_ended = Signal(object)
    """Carries the FolderRun."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._running: Future[str] | None = None
        self._batch: FolderRun | None = None
        self._output, self._share_done, self._cancelled = Path(), 0.0, Event()
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self._look)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def start(self, image: ImageFile | Stack, chain: Chain, output: Path, options: Options) -> None:
        self._output, self._batch = output, None
        self._begin(partial(self._export, image, chain, options))

    def start_batch(self, batch: FolderRun) -> None:
        self._batch = batch
        self._begin(partial(batch.run, self._check_in))

    def cancel(self) -> None:
        self._cancelled.set()

    def _begin(self, work: Callable[[], str]) -> None:
        self._share_done, self._cancelled = 0.0, Event()
        self._running = in_background(work)
        self._poll.start()
        self._look()

    def _export(self, image: ImageFile | Stack, chain: Chain, options: Options) -> str:
        from tileloupe.kernels.export.batch import side_files
        from tileloupe.kernels.export.one import export, refuse_replacing, stacks_of

        def run(stacks: list[Stack], inputs: tuple[Path, ...]) -> str:
            output = self._output
            refuse_replacing(output, [*inputs, *side_files(chain)], options.overwrite)
            written = export(stacks, chain, output, options, self._check_in, 1 / MEMORY_SHARE)
            return "; ".join([f"Exported {output}", *written.notes])

        if isinstance(image, Stack):
            return run([image], ())
        # Opened anew, so that it does not push the view's tiles out of the cache.
        with closing(ImageFile(image.path, image.limits.shared_among(MEMORY_SHARE))) as file:
            if file.identity != image.identity:
                raise TileloupeError(f"{image.path} has changed since it was opened; open it again")
            return run(stacks_of(file, options), file.paths)

    def _check_in(self, share: float) -> None:
        self._share_done = share
        if self._cancelled.is_set():
            raise CancelledError

    def _look(self) -> None:
        assert self._running
        name, batch = self._output.name, self._batch
        if not self._running.done():
            self.advanced.emit(batch.progress if batch else f"Exporting {name}", self._share_done)
            return
        finished, self._running = self._running, None
        self._poll.stop()
        try:
            self.ended.emit(finished.result())
        except CancelledError:
            self.ended.emit(f"The export was cancelled, and {name} was not written")
        except Exception as error:
            self.ended.emit(f"The export failed: {reason_for(error)}")
        if batch:
            self.batch_ended.emit(batch)
