"""The window's batches, and the one that applies the chain to a folder as `tileloupe run` does."""

from abc import ABC, abstractmethod
from collections import Counter
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tileloupe.gui.notice import Notice, Tone
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import Limits

if TYPE_CHECKING:
    from tileloupe.kernels.export.batch import Task

# The window's own caches are still in use beside an export.
MEMORY_SHARE = 2


class FileProgress:
    """How far the files of a batch have come, which it reports to the batch's token."""

    def __init__(self, files: int, token: Token) -> None:
        self._files, self._token = files, token
        self._shares: dict[Path, float] = {}
        self._ended = 0

    def __str__(self) -> str:
        return f"{self._ended} of {self._files} files"

    def advance(self, task: "Task", share: float) -> None:
        self._shares[task.output] = share
        self._token.report(sum(list(self._shares.values())) / self._files)

    def end(self, task: "Task") -> None:
        self._ended += 1
        self.advance(task, 1)


@dataclass(kw_only=True)
class BatchRun(ABC):
    """One batch that the window has been asked for, with its progress and its remarks."""

    progress: FileProgress | None = None
    """None until the files have been listed."""
    remarks: list[str] = field(default_factory=list)
    """Failures first."""

    @abstractmethod
    def run(self, token: Token) -> Notice:
        """Returns a summary, even if it is cancelled."""

    def _notice(
        self, text: str, failures: list[str], notes: list[str], is_whole: bool = True
    ) -> Notice:
        self.remarks = [_in_window_words(line) for line in (*failures, *notes)]
        if failures:
            return Notice(f"{text}. {self.remarks[0]}", Tone.ERROR)
        return Notice(text, Tone.SUCCESS if is_whole and not notes else Tone.WARNING)


@dataclass
class FolderRun(BatchRun):
    """The export of a folder's images."""

    folder: Path
    output: Path
    suffix: str | None
    chain: Chain
    options: Options
    limits: Limits

    def run(self, token: Token) -> Notice:
        """What an earlier run made from the same input and chain is skipped."""
        from tileloupe.kernels.export.batch import run_batch
        from tileloupe.kernels.export.manifest import DoneList
        from tileloupe.kernels.export.naming import pair_up

        done = DoneList(self.output)
        pairing = pair_up([self.folder], self.output, self.suffix, done.has_output)
        pairs, failures, notes = pairing.pairs, pairing.failures, pairing.remarks
        counts, ending = Counter[str](), "Cancelled"
        self.progress = progress = FileProgress(len(pairs), token)
        with suppress(CancelledError):
            for outcome in run_batch(
                pairs,
                self.chain,
                self.options,
                self.limits,
                done=done,
                skips_done=True,
                token=token,
                on_progress=progress.advance,
            ):
                written = outcome.written
                if outcome.failure:
                    counts["failed"] += 1
                    failures.append(outcome.failure)
                elif written:
                    counts["written"] += 1
                    notes += [f"{outcome.task.output}: {note}" for note in written.notes]
                else:
                    counts["already done"] += 1
                progress.end(outcome.task)
            ending = "Finished"
        summary = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())[::-1])
        text = f"{ending}: {summary or 'nothing written'}, in {self.output}"
        return self._notice(text, failures, notes, is_whole=ending == "Finished")


def _in_window_words(line: str) -> str:
    return line.replace("add --overwrite", "tick Replace").replace("; --series names another", "")
