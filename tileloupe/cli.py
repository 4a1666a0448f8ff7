"""The command line. Commands import the layers only when they run, so that --help is quick."""

import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from tileloupe import __version__
from tileloupe.commands.bench import bench
from tileloupe.commands.compare import compare
from tileloupe.commands.desktop_entry import desktop_entry
from tileloupe.commands.doctor import doctor
from tileloupe.commands.filters import filters
from tileloupe.commands.info import info
from tileloupe.commands.launch import LaunchError
from tileloupe.commands.objects import objects
from tileloupe.commands.progress import report
from tileloupe.commands.recipe import recipe
from tileloupe.commands.run import run as run_files
from tileloupe.commands.view import view
from tileloupe.kernels.errors import FilterError
from tileloupe.tiles.atomic import remove_unfinished
from tileloupe.tiles.background import has_running_work
from tileloupe.tiles.errors import TileloupeError

_FAILED, _WRONG_CALL = 1, 2
_COMMANDS: dict[str, Callable[..., None]] = {
    "view": view,
    "run": run_files,
    "objects": objects,
    "compare": compare,
    "info": info,
    "bench": bench,
    "filters": filters,
    "recipe": recipe,
    "doctor": doctor,
    "desktop-entry": desktop_entry,
}
_OWN_FLAGS = ("--help", "-h", "--version")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tileloupe {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Filter images on the GPU as you look at them. With no command, `view` runs."""


def main(arguments: Sequence[str] | None = None, may_ask: bool = False) -> int:
    """Gives the exit status. Only if it `may_ask` does a failed launch wait for the user."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if not words or words[0] not in (*_COMMANDS, *_OWN_FLAGS):
        words.insert(0, "view")
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(_root)
    for name, command in _COMMANDS.items():
        app.command(name)(command)
    try:
        return int(app(words, prog_name="tileloupe", standalone_mode=False) or 0)
    except LaunchError as error:
        report(str(error))
        if not (may_ask and (others := error.explain_in_window())):
            return _FAILED
        options = [word for word in words[1:] if Path(word) not in error.paths]
        return main(["view", *map(str, others), *options], may_ask)
    except TileloupeError as error:
        return _report(str(error), _WRONG_CALL if isinstance(error, FilterError) else _FAILED)
    except MemoryError:
        return _report("there is not enough memory; try a smaller image or fewer tiles", _FAILED)
    except OSError as error:  # Such as a full disk behind the standard output.
        return _report(str(error), _FAILED)
    except Exception as error:
        # Typer's usage errors have no public class in common across its versions.
        if not hasattr(error, "format_message"):
            raise
        cause = error.format_message().removeprefix("Invalid value: ").rstrip(".")
        return _report(f"{cause}; see tileloupe --help", _WRONG_CALL)


def run() -> NoReturn:
    """The program's entry point."""
    for stream in (sys.stdout, sys.stderr):
        # A pipe on Windows has a code page, which holds few of the letters that names have.
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8" if sys.platform == "win32" else None
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    status = main(may_ask=True)
    if has_running_work():
        # A codec's C++ aborts the process if the interpreter shuts down around it.
        sys.stdout.flush()
        sys.stderr.flush()
        remove_unfinished()
        os._exit(status)
    gc.unfreeze()  # Or OpenImageIO prints pages on leaks, for the objects that the window froze.
    sys.exit(status)


def _report(message: str, status: int) -> int:
    report(message)
    return status
