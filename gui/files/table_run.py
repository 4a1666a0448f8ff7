"""Counting the objects of a folder into one table, as `tileloupe objects` does."""

from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tileloupe.gui.files.folder_run import BatchRun, FileProgress
from tileloupe.gui.notice import Notice
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.objects.options import ObjectOptions
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import Limits

if TYPE_CHECKING:
    from tileloupe.kernels.export.batch import Outcome


def summary_beside(table: Path) -> Path:
    return table.with_name(f"{table.stem}_summary.csv")


@dataclass
class TableRun(BatchRun):
    """The count of many files, whose table appears whole or not at all."""

    inputs: tuple[Path, ...]
    """Files, or a folder."""
    stacked: tuple[Path, ...]
    """The files that follow the one input in a stack."""
    table: Path
    chain: Chain
    objects: ObjectOptions
    options: Options
    limits: Limits

    def run(self, token: Token) -> Notice:
        from tileloupe.kernels.export.naming import pair_up
        from tileloupe.kernels.objects.batch import ObjectsTask, count_into_table, total_of

        pairing = pair_up(self.inputs, self.table, None, lambda _: False)
        failures, notes = pairing.failures, list[str]()
        tasks = [
            ObjectsTask(
                path,
                self.table,
                self.options,
                self.limits,
                stacked=self.stacked,
                name=str(path),
                objects=self.objects,
            )
            for path, _ in pairing.pairs
        ]
        self.progress = progress = FileProgress(len(tasks), token)
        summary = summary_beside(self.table)

        def note(outcome: "Outcome") -> None:
            if outcome.written:
                notes.extend(f"{outcome.task.title}: {each}" for each in outcome.written.notes)
            else:
                failures.append(outcome.failure)
            progress.end(outcome.task)

        try:
            counted = count_into_table(
                tasks, self.chain, self.table, summary, token, progress.advance, note
            )
        except CancelledError:
            return self._notice(
                f"Cancelled: {self.table.name} was not written", failures, notes, is_whole=False
            )
        if not counted:
            return self._notice(f"Nothing counted, and no {self.table.name}", failures, notes)
        failed = f", {len(failures)} failed" if failures else ""
        text = f"{len(counted)} counted{failed}: {total_of(counted)}"
        return self._notice(f"{text}. Wrote {self.table} and {summary.name}", failures, notes)
