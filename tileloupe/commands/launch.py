"""Telling a file that cannot be opened at the window's launch from other errors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tileloupe.commands.options import system_libraries
from tileloupe.gui.display_server import has_display
from tileloupe.kernels.errors import FilterError, GpuError
from tileloupe.tiles.errors import TileloupeError


class LaunchError(TileloupeError):
    """The files named for the window cannot be opened, and someone is waiting to see them."""

    def __init__(self, reason: str, paths: Sequence[Path]) -> None:
        super().__init__(reason)
        self.paths = paths

    def explain_in_window(self) -> list[Path]:
        """A launch from the desktop has no terminal. Gives any files that were picked instead."""
        with suppress(GpuError):  # Qt does not load, and the terminal has had the reason.
            with system_libraries():
                from tileloupe.gui.start.failed_launch import explain_failed_launch
            return explain_failed_launch(str(self), self.paths[0])
        return []


@contextmanager
def opening_at_launch(paths: Sequence[Path] | None, is_attended: bool) -> Iterator[None]:
    """Raises the block's failure to open them as a LaunchError, if a window could tell of it."""
    try:
        yield
    except (FilterError, GpuError):
        raise
    except TileloupeError as error:
        if paths and is_attended and has_display():
            raise LaunchError(str(error), paths) from error
        raise
