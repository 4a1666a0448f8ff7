"""Saying on the terminal what a long command is doing."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from tileloupe.kernels.export.batch import Outcome, Task
    from tileloupe.kernels.export.naming import Pairing


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Give a function that replaces the line. It shows nothing unless stderr is a terminal."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda _text: None
        return
    # Redrawn only when told to: a ticking thread would disturb timings.
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield lambda text: live.update(Text(text), refresh=True)


class BatchReport:
    """A batch's terminal output: a bar, a line for each failure and note, and a sum at the end."""

    def __init__(self, pairing: "Pairing", success: str = "written") -> None:
        """`success` is the word for a file that has been dealt with."""
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

        self._pairing, self._success = pairing, success
        self._shares: dict[Path, float] = {}
        self._counts = Counter(failed=len(pairing.failures))
        self._backends: set[str] = set()
        self._conclusion = ""
        console = Console(stderr=True)
        columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
        self._progress = Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )
        self._bar = self._progress.add_task("", total=len(pairing.pairs))

    @property
    def has_failures(self) -> bool:
        return self._counts["failed"] > 0

    def __enter__(self) -> Self:
        for line in (*self._pairing.failures, *self._pairing.remarks):
            report(line)
        self._progress.start()
        self._show()
        return self

    def advance(self, task: "Task", share: float) -> None:
        self._shares[task.output] = share
        self._show()

    def add(self, outcome: "Outcome") -> None:
        self._shares.pop(outcome.task.output, None)
        kind = "failed" if outcome.failure else self._success if outcome.written else "skipped"
        self._counts[kind] += 1
        if outcome.failure:
            report(outcome.failure)
        if outcome.written:
            self._backends.add(outcome.written.backend)
            for note in outcome.written.notes:
                report(f"{outcome.task.title}: {note}")
        self._show()

    def conclude(self, text: str) -> None:
        """Add to the last line."""
        self._conclusion = f": {text}"

    def _show(self) -> None:
        finished = self._counts.total() - len(self._pairing.failures)
        self._progress.update(
            self._bar,
            completed=finished + sum(list(self._shares.values())),
            description=f"{finished} of {len(self._pairing.pairs)} files",
        )

    def __exit__(self, error_type: object, *_: object) -> None:
        self._progress.stop()
        is_one_failure = self._counts.total() == self._counts["failed"] <= 1
        if error_type is None and not is_one_failure:
            counts = ", ".join(f"{n} {kind}" for kind, n in sorted(self._counts.items())[::-1] if n)
            if self._backends:
                counts += f" (on {', '.join(sorted(self._backends))})"
            print(counts + self._conclusion)


def report(message: str) -> None:
    print("tileloupe:", *message.split(), file=sys.stderr)
