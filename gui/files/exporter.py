"""An export or a batch in the background."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from tileloupe.gui.files.figure_drawing import FigureDrawing
from tileloupe.gui.files.folder_run import MEMORY_SHARE, BatchRun
from tileloupe.gui.notice import Notice, Tone
from tileloupe.gui.task import LatestTask, Work
from tileloupe.kernels.chain.steps import Chain, side_files
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.source import ArraySource
from tileloupe.tiles.stack import Stack
from tileloupe.tiles.writers.output_path import refuse_replacing


class Exporter(QObject):
    """The window's export worker. It runs one export at a time, and reports its progress."""

    advanced = Signal(str, float)
    ended = Signal(object)
    """Carries a Notice."""
    batch_ended = Signal(object)
    """Carries the BatchRun."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._batch: BatchRun | None = None
        self._output, self._token = Path(), Token()
        self._drawing: FigureDrawing | None = None
        self._task = LatestTask(self, is_long=True)
        self._task.progressed.connect(self._show_progress)
        self._task.answered.connect(self._end)
        self._task.failed.connect(self._fail)

    @property
    def is_busy(self) -> bool:
        return self._drawing is not None or not self._task.is_done

    def start(self, image: ImageFile | Stack, chain: Chain, output: Path, options: Options) -> None:
        self._output, self._batch = output, None
        self._begin(partial(_export, image, chain, output, options))

    def start_figure(self, drawing: FigureDrawing, output: Path, options: Options) -> None:
        """Write the figure once it has been drawn."""
        self._output, self._batch, self._drawing = output, None, drawing
        drawing.progressed.connect(self._show_progress)
        drawing.finished.connect(partial(self._write_figure, options))
        drawing.failed.connect(self._fail)
        self._show_progress(0)

    def _write_figure(self, options: Options, pixels: Pixels, notes: list[str]) -> None:
        self._drawing = None
        stack = Stack.of_source(ArraySource(pixels))
        self._begin(partial(_export, stack, (), self._output, options, notes=notes))

    def start_batch(self, batch: BatchRun) -> None:
        self._batch = batch
        self._begin(batch.run)

    def cancel(self) -> None:
        """Ask the export to stop. `ended` is still emitted, and says what was written."""
        self._token.cancel()
        if self._drawing:
            self._drawing.close()
            self._end(_cancelled(self._output))

    def _begin(self, work: Work) -> None:
        self._token = self._task.start(work)
        self._show_progress(0)

    def _show_progress(self, share_done: float) -> None:
        verb = "Drawing" if self._drawing else "Exporting"
        doing = f"{verb} {self._output.name}"
        if self._batch:
            doing = str(self._batch.progress or "Listing the folder")
        self.advanced.emit(doing, share_done)

    def _fail(self, reason: str) -> None:
        self._end(Notice(f"The export failed: {reason}", Tone.ERROR))

    def _end(self, notice: Notice) -> None:
        self._drawing = None
        self.ended.emit(notice)
        if self._batch:
            self.batch_ended.emit(self._batch)


def _cancelled(output: Path) -> Notice:
    return Notice(f"The export was cancelled, and {output.name} was not written", Tone.WARNING)


def _export(
    image: ImageFile | Stack,
    chain: Chain,
    output: Path,
    options: Options,
    token: Token,
    notes: Sequence[str] = (),
) -> Notice:
    from tileloupe.kernels.export.single import export, stacks_of

    def run(stacks: list[Stack], inputs: tuple[Path, ...]) -> Notice:
        refuse_replacing(output, [*inputs, *side_files(chain)], options.overwrite)
        try:
            written = export(stacks, chain, output, options, token, 1 / MEMORY_SHARE)
        except CancelledError:
            return _cancelled(output)
        tone = Tone.WARNING if notes or written.notes else Tone.SUCCESS
        return Notice("; ".join([f"Exported {output}", *notes, *written.notes]), tone)

    if isinstance(image, Stack):
        return run([image], ())
    # Opened anew, so that it does not push the view's tiles out of the cache.
    with closing(ImageFile(image.location, image.limits.shared_among(MEMORY_SHARE))) as file:
        if file.identity != image.identity:
            raise TileloupeError(f"{image.path} has changed since it was opened; open it again")
        return run(stacks_of(file, options), file.paths)
