"""Applying the chain to a folder, as `tileloupe run` does."""

from collections import Counter
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tileloupe.kernels.chain import Chain
from tileloupe.kernels.export.options import OnProgress, Options
from tileloupe.tiles.limits import Limits

# The window's own caches are still in use beside an export.
MEMORY_SHARE = 2


@dataclass
class FolderRun:
    folder: Path
    output: Path
    suffix: str | None
    chain: Chain
    options: Options
    limits: Limits
    progress: str = "Listing the folder"
    remarks: list[str] = field(default_factory=list)
    """Failures first."""

    def run(self, check_in: OnProgress) -> str:
        """Returns a summary. What an earlier run made from the same input and chain is skipped."""
        from tileloupe.kernels.export.batch import Task, run_batch
        from tileloupe.kernels.export.done import DoneList
        from tileloupe.kernels.export.naming import pair_up

        done = DoneList(self.output)
        pairing = pair_up([self.folder], self.output, self.suffix, done.has_output)
        pairs, failures, notes = pairing.pairs, pairing.failures, pairing.remarks
        counts, shares, ending = Counter[str](), dict[Path, float](), "Cancelled"

        def advance(task: Task, share: float) -> None:
            shares[task.output] = share
            self.progress = f"{counts.total()} of {len(pairs)} files"
            check_in(sum(list(shares.values())) / len(pairs))

        with suppress(CancelledError):
            for outcome in run_batch(
                pairs,
                self.chain,
                self.options,
                self.limits,
                done=done,
                skips_done=True,
                on_progress=advance,
            ):
                written = outcome.written
                counts[
                    "failed" if outcome.failure else "written" if written else "already done"
                ] += 1
                failures += [outcome.failure] * bool(outcome.failure)
                notes += (
                    [f"{outcome.task.output}: {note}" for note in written.notes] if written else []
                )
                advance(outcome.task, 1)
            ending = "Finished"
        self.remarks = [_in_window_words(line) for line in (*failures, *notes)]
        summary = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())[::-1])
        first_failure = f". {self.remarks[0]}" if failures else ""
        return f"{ending}: {summary or 'nothing written'}, in {self.output}{first_failure}"


def _in_window_words(line: str) -> str:
    return line.replace("add --overwrite", "tick Replace")
