"""Applying the chain to a folder, as `tileloupe run` does."""

from collections import Counter
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tileloupe.gui.notice import Notice, Tone
from tileloupe.kernels.chain.steps import Chain
from tileloupe.kernels.export.options import Options
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.limits import Limits

# The window's own caches are still in use beside an export.
MEMORY_SHARE = 2


@dataclass
class FolderRun:
    """One batch that the window has been asked for, with its progress and its remarks."""

    folder: Path
    output: Path
    suffix: str | None
    chain: Chain
    options: Options
    limits: Limits
    progress: str = "Listing the folder"
    remarks: list[str] = field(default_factory=list)
    """Failures first."""

    def run(self, token: Token) -> Notice:
        """Returns a summary. What an earlier run made from the same input and chain is skipped."""
        from tileloupe.kernels.export.batch import Task, run_batch
        from tileloupe.kernels.export.manifest import DoneList
        from tileloupe.kernels.export.naming import pair_up

        done = DoneList(self.output)
        pairing = pair_up([self.folder], self.output, self.suffix, done.has_output)
        pairs, failures, notes = pairing.pairs, pairing.failures, pairing.remarks
        counts, shares, ending = Counter[str](), dict[Path, float](), "Cancelled"

        def advance(task: Task, share: float) -> None:
            shares[task.output] = share
            self.progress = f"{counts.total()} of {len(pairs)} files"
            token.report(sum(list(shares.values())) / len(pairs))

        with suppress(CancelledError):
            for outcome in run_batch(
                pairs,
                self.chain,
                self.options,
                self.limits,
                done=done,
                skips_done=True,
                token=token,
                on_progress=advance,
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
                advance(outcome.task, 1)
            ending = "Finished"
        self.remarks = [_in_window_words(line) for line in (*failures, *notes)]
        summary = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())[::-1])
        first_failure = f". {self.remarks[0]}" if failures else ""
        text = f"{ending}: {summary or 'nothing written'}, in {self.output}{first_failure}"
        is_clean = ending == "Finished" and not notes
        return Notice(text, Tone.ERROR if failures else Tone.SUCCESS if is_clean else Tone.WARNING)


def _in_window_words(line: str) -> str:
    return line.replace("add --overwrite", "tick Replace")
