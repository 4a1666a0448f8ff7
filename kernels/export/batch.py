"""Exporting many files. One that fails is reported, and the rest go on."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tileloupe.kernels.chain.steps import Chain, side_files
from tileloupe.kernels.export.digests import Origin, digest_of_files, digest_of_recipe
from tileloupe.kernels.export.manifest import DoneList, Entry
from tileloupe.kernels.export.options import Options, Written
from tileloupe.kernels.export.single import export, stacks_of
from tileloupe.tiles.background import core_count, in_background, in_parallel, result_of
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError, cause_of
from tileloupe.tiles.image import ImageFile, Location
from tileloupe.tiles.limits import MIB, Limits
from tileloupe.tiles.paths import SameFiles, is_folder, size_of
from tileloupe.tiles.writers.output_path import OutputIsInputError, refuse_replacing

_MAX_FILES_AT_ONCE = 8
# One file of this size keeps every core busy by itself, and should have the whole cache.
_LARGE_FILE_BYTES = 64 * MIB
# A smaller output has its digest well within the time that a cancel waits.
_SLOW_TO_HASH_BYTES = 16 * MIB
# A block of a slow filter can take much longer, and a cancel should not.
_STOPPING_S = 1


@dataclass(frozen=True)
class Task:
    """The export of one file. It is plain data, so that it can travel to another machine."""

    input: Path
    output: Path
    options: Options
    limits: Limits
    recipe_digest: str | None = None
    """Given if the output's origin is to be noted."""
    earlier: Entry | None = None
    """Given if the task is to be skipped when its origin and its output are still these."""
    stacked: tuple[Path, ...] = ()
    """The files that follow the input in a stack."""

    @property
    def location(self) -> Location:
        return (self.input, *self.stacked) if self.stacked else self.input

    @property
    def title(self) -> object:
        """What a note on it begins with."""
        return self.output

    def carry_out(
        self, chain: Chain, token: Token, memory_share: float, before_slow_digest: "OnEnded"
    ) -> "Outcome":
        return _export_file(self, chain, token, memory_share, before_slow_digest)


@dataclass(frozen=True)
class Outcome:
    """How a task ended: written, failed, or skipped if it is neither."""

    task: Task
    written: Written | None = None
    failure: str = ""
    entry: Entry | None = None
    """For the done list: of the output that was written, or verified and skipped."""


OnTaskProgress = Callable[[Task, float], None]
OnEnded = Callable[[Outcome], None]
"""Called from any thread as soon as a task ends, even if its outcome is then never taken.

It may be called for a large output before that too, with an entry that has no digest yet.
"""
Runner = Callable[[Sequence[Task], Chain, Token, OnTaskProgress, OnEnded], Iterator[Outcome]]


def run_task(
    task: Task,
    chain: Chain,
    token: Token | None = None,
    memory_share: float = 1,
    before_slow_digest: OnEnded = lambda _: None,
) -> Outcome:
    try:
        return task.carry_out(chain, token or Token(), memory_share, before_slow_digest)
    except CancelledError:
        raise
    except Exception as error:
        return failed(task, error)


def _export_file(
    task: Task, chain: Chain, token: Token, memory_share: float, before_slow_digest: OnEnded
) -> Outcome:
    with closing(ImageFile(task.location, task.limits)) as file:
        # A folder that names its members may also hold other files, such as the output.
        is_set = is_folder(file.path) and file.contents.other_files and not task.stacked
        members = file.contents.other_files if is_set else file.paths
        digest = in_background(partial(digest_of_files, members if task.recipe_digest else ()))
        if outcome := _skipped_or_refused(task, digest):
            return outcome
        refuse_replacing(task.output, [*file.paths, *side_files(chain)], task.options.overwrite)
        with suppress(OSError):  # Writing will say what is wrong.
            task.output.parent.mkdir(parents=True, exist_ok=True)

        def report(share: float) -> None:
            if share == 1:  # An output must not appear long before its origin is known.
                result_of(digest)
            token.report(share)

        stacks = stacks_of(file, task.options)
        writing = token.child(report)
        written = export(stacks, chain, task.output, task.options, writing, memory_share)
        if task.options.series is None and len(stacks) < (count := len(file.contents.series)):
            note = f"only the first of {count} series is written; --series names another"
            written = replace(written, notes=(*written.notes, note))
        if not task.recipe_digest:
            return Outcome(task, written)
        origin, size = Origin(result_of(digest), task.recipe_digest), size_of(task.output) or 0
        if size > _SLOW_TO_HASH_BYTES:  # A kill meanwhile must not leave the output unlisted.
            before_slow_digest(Outcome(task, written, entry=Entry(origin, size)))
        return Outcome(task, written, entry=Entry.of_file(task.output, origin))


def _skipped_or_refused(task: Task, input_digest: Future[str]) -> Outcome | None:
    """The outcome of a task whose output is listed, unless that is to be made again."""
    if not task.earlier:
        return None
    reason, origin = "was made from another input or recipe", task.earlier.origin
    if origin.recipe == task.recipe_digest and origin.input == result_of(input_digest):
        if entry := task.earlier.verified(task.output):
            return Outcome(task, entry=entry)
        reason = "has changed since it was made"
    if task.options.overwrite:
        return None
    return Outcome(task, failure=f"{task.output} {reason}; add --overwrite to replace it")


def failed(task: Task, error: BaseException) -> Outcome:
    is_known = isinstance(error, TileloupeError | OSError | MemoryError)
    cause = cause_of(error) if is_known else f"{type(error).__name__}: {error}"
    names_it = task.input.name in cause or task.output.name in cause
    return Outcome(task, failure=cause if names_it else f"{task.input}: {cause}")


def run_here(
    tasks: Sequence[Task],
    chain: Chain,
    token: Token,
    on_progress: OnTaskProgress,
    on_ended: OnEnded,
) -> Iterator[Outcome]:
    """Run tasks in this process, several at once, so that decoding and encoding overlap."""
    is_large = any(map(_is_large, tasks))
    at_once = min(len(tasks), 2 if is_large else max(core_count() // 2, 2), _MAX_FILES_AT_ONCE)
    running, under_way = token.child(), set[Future[None]]()

    def run(task: Task) -> Outcome:
        own = running.child(partial(on_progress, task))
        shared = replace(task, limits=task.limits.shared_among(at_once))
        under_way.add(ended := Future[None]())
        try:
            outcome = replace(run_task(shared, chain, own, 1 / at_once, on_ended), task=task)
            on_ended(outcome)
            return outcome
        finally:
            ended.set_result(None)
            under_way.remove(ended)

    try:
        yield from in_parallel(run, tasks, at_once)
    finally:
        running.cancel()
        # The program may exit next, and a file that has just appeared must still be noted.
        wait(under_way.copy(), _STOPPING_S)


def _is_large(task: Task) -> bool:
    return is_folder(task.input) or (size_of(task.input) or 0) > _LARGE_FILE_BYTES


def run_batch(
    pairs: Sequence[tuple[Path, Path]],
    chain: Chain,
    options: Options,
    limits: Limits,
    *,
    done: DoneList | None = None,
    skips_done: bool = False,
    stacked: tuple[Path, ...] = (),
    runner: Runner = run_here,
    token: Token | None = None,
    on_progress: OnTaskProgress = lambda _task, _share: None,
) -> Iterator[Outcome]:
    """With `stacked`, there is one pair, and these files follow its input in a stack."""
    digest = digest_of_recipe(chain, options) if done else None
    inputs = SameFiles(path for path, _ in pairs)
    tasks = []
    for path, output in pairs:
        earlier = done.entry_of(output) if done and skips_done else None
        task = Task(path, output, options, limits, digest, earlier, stacked)
        if output in inputs:
            yield Outcome(task, failure=str(OutputIsInputError(output)))
        else:
            tasks.append(task)

    def list_output(outcome: Outcome) -> None:
        if not (done and outcome.entry):
            return
        with suppress(OSError):  # The output is whole; a rerun would only make it again.
            if outcome.written:
                done.add(outcome.task.output, outcome.entry)
            elif outcome.entry != outcome.task.earlier:
                done.upgrade(outcome.task.output, outcome.entry)

    yield from runner(tasks, chain, token or Token(), on_progress, list_output)
