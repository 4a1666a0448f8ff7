"""Measuring the objects of many files into one table."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.evaluate.backends import on_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.export.batch import OnEnded, OnTaskProgress, Outcome, Runner, Task, run_here
from tileloupe.kernels.export.options import Written
from tileloupe.kernels.objects import sheet
from tileloupe.kernels.objects.geojson import OutlineWriter, outline_file
from tileloupe.kernels.objects.image import SearchedImage, positions_of
from tileloupe.kernels.objects.label_image import write_labels
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.kernels.objects.table import Selection, note_on
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.image import ImageFile, Location
from tileloupe.tiles.writers.output_path import refuse_replacing

_SEARCH_SHARE = 0.7
"""Of a frame's progress. The rest is writing."""


@dataclass(frozen=True)
class Counted(Written):
    """The report on one file's objects."""

    columns: tuple[str, ...]
    summaries: tuple[dict[str, Any], ...]
    """One for each frame."""


@dataclass(frozen=True, kw_only=True)
class ObjectsTask(Task):
    """The search of one file. Its `output` takes the table's lines for that file."""

    name: str
    """For the table's `file` column."""
    objects: ObjectOptions
    """Without a label image, which would not travel."""
    from_labels: Path | None = None
    labels: Path | None = None
    outlines: Path | None = None

    @property
    def title(self) -> object:
        return self.name

    def carry_out(
        self, chain: Chain, token: Token, memory_share: float, before_slow_digest: OnEnded
    ) -> Outcome:
        failed: list[str] = []
        work = partial(self._count, chain, token, memory_share)
        counted = on_backend(self.options.backend, chain, work, failed.append)
        return Outcome(self, replace(counted, notes=(*counted.notes, *failed)))

    def _count(
        self, chain: Chain, token: Token, memory_share: float, evaluator: Evaluator
    ) -> Counted:
        with ExitStack() as stack:
            paths: list[Location] = [self.location, *filter(None, [self.from_labels])]
            files = [stack.enter_context(closing(ImageFile(p, self.limits))) for p in paths]
            for output in filter(None, [self.labels, self.outlines]):
                refuse_replacing(output, [path for file in files for path in file.paths], True)
                with suppress(OSError):  # Writing will say what is wrong.
                    output.parent.mkdir(parents=True, exist_ok=True)
            stacks = [files[0].stack(self.options.series or 0), *(f.stack() for f in files[1:])]
            image, *labels = (
                SearchedImage.of_stack(each, evaluator.name, token, memory_share) for each in stacks
            )
            image = replace(image, labels=labels[0] if labels else None)
            outlines = stack.enter_context(outline_file(self.outlines)) if self.outlines else None
            lines = stack.enter_context(self.output.open("wb"))
            counted = _FileCount(self, image, chain, evaluator.name, token, lines, outlines).run()
            if self.options.series is None and (count := len(files[0].contents.series)) > 1:
                note = f"only the first of {count} series is searched; --series names another"
                return replace(counted, notes=(*counted.notes, note))
            return counted


class _FileCount:
    """One task in progress. Each frame is searched once, and written wherever it is asked for."""

    def __init__(
        self,
        task: ObjectsTask,
        image: SearchedImage,
        chain: Chain,
        backend: str,
        token: Token,
        lines: BinaryIO,
        outlines: OutlineWriter | None,
    ) -> None:
        self._task, self._image, self._chain, self._backend = task, image, chain, backend
        self._token, self._lines, self._outlines = token, lines, outlines
        self._stage = image.measured_stage(chain)
        self._positions = positions_of(self._stage, task.options.position)
        self._columns: tuple[str, ...] = ()
        self._summaries: list[dict[str, Any]] = []
        self._notes = list(image.start.shape.metadata.cautions)

    def run(self) -> Counted:
        if path := self._task.labels:
            shape = self._stage.shape
            shape = shape if len(self._positions) > 1 else replace(shape, axes=())
            # The writer asks for the frames in order, and for the first one several times.
            written = write_labels(path, shape, lru_cache(1)(self._frame), self._token.child())
            self._notes += [f"in {path.name}, {note}" for note in written.notes]
        for number in range(len(self._summaries), len(self._positions)):
            self._frame(number)
        notes = *self._notes, *self._image.evaluation.cautions
        return Counted(self._backend, notes, self._columns, tuple(self._summaries))

    def _frame(self, number: int) -> Selection:
        task, position = self._task, self._positions[number]
        assert number == len(self._summaries)
        token = self._token.child(
            lambda share: self._token.report(
                (number + share * _SEARCH_SHARE) / len(self._positions)
            )
        )
        found = self._image.objects(self._chain, task.objects, position, self._backend, token)
        for table in found.tables():
            token.check()
            self._columns = (*sheet.PLACE_COLUMNS, *table)
            try:
                self._lines.write(sheet.lines(table, task.name, position))
                self._lines.flush()
            except OSError as error:
                raise TileloupeError(f"cannot write the table: {error.strerror}") from error
        if self._outlines:
            placement = self._image.evaluation.placement_of(self._stage, position)
            self._outlines.add(found, placement, position, token)
        if note := note_on(found):
            self._notes.append(f"in frame {position}, {note}" if len(self._positions) > 1 else note)
        self._summaries.append(sheet.summary_row(found, task.name, position))
        self._token.report((number + 1) / len(self._positions))
        return found


def count_into_table(
    tasks: Sequence[ObjectsTask],
    chain: Chain,
    table: Path,
    summary: Path | None,
    token: Token,
    on_progress: OnTaskProgress,
    on_outcome: Callable[[Outcome], None],
    runner: Runner = run_here,
) -> list[Counted]:
    """Give each task an output of its own, and join those. If none succeeds, nothing is written.

    Raises TileloupeError, and CancelledError.
    """
    with _folder_for_parts(table) as parts:
        tasks = [replace(task, output=parts / f"{at}.part") for at, task in enumerate(tasks)]
        ended = {}
        for outcome in runner(tasks, chain, token, on_progress, lambda _: None) if tasks else ():
            on_outcome(outcome)
            ended[outcome.task.output] = outcome.written
        token.check()
        in_order = ((task.output, ended[task.output]) for task in tasks)
        done = {part: each for part, each in in_order if isinstance(each, Counted)}
        if done:
            _write_tables(done, table, summary)
        return list(done.values())


def total_of(counted: Sequence[Counted]) -> str:
    rows = [row for each in counted for row in each.summaries]
    count, area, searched = (
        sum(row[key] for row in rows) for key in ("count", "area", "searched_area")
    )
    objects = "1 object" if count == 1 else f"{count:,} objects"
    return f"{objects}, on {100 * area / (searched or 1):.3g}% of the area"


@contextmanager
def _folder_for_parts(table: Path) -> Iterator[Path]:
    """It lies beside the table, so that a cluster's workers see it too. Raises TileloupeError."""
    try:
        folder = TemporaryDirectory(".partial", ".", table.parent, ignore_cleanup_errors=True)
    except OSError as error:
        raise TileloupeError(f"cannot write {table}: {error.strerror}") from error
    with folder as name:
        yield Path(name).absolute()


def _write_tables(parts: dict[Path, Counted], table: Path, summary: Path | None) -> None:
    sheet.join_sheets(table, [(part, counted.columns) for part, counted in parts.items()])
    if summary:
        sheet.write_summary(summary, [row for each in parts.values() for row in each.summaries])
