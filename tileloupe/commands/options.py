"""Options and checks that commands share."""

import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tileloupe.commands.progress import report
from tileloupe.kernels.errors import GpuError
from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.paths import is_folder
from tileloupe.tiles.writers.output_path import OutputIsInputError, refuse_replacing

if TYPE_CHECKING:
    from tileloupe.interop.scenes.scene import Scene
    from tileloupe.kernels.chain.steps import Chain
    from tileloupe.kernels.chain.syntax import Catalog
    from tileloupe.kernels.export.batch import Runner
    from tileloupe.tiles.grid import Rect
    from tileloupe.tiles.limits import Limits

Filters = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        "-f",
        metavar="FILTER",
        help="A filter, such as gaussian:sigma=2. Repeat it for a chain.",
    ),
]
Recipe = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE|PRESET",
        help="A saved chain or a preset. Any -f filters follow it, but a preset waits for those "
        "that crop, project, align or calibrate.",
    ),
]
Kernels = Annotated[
    list[Path] | None,
    typer.Option(
        "--kernel", metavar="FILE", help="Your own filter, in GLSL or Python. May be repeated."
    ),
]
RegionText = Annotated[
    str | None, typer.Option(metavar="X,Y,W,H", help="Only this part, in pixels.")
]
SceneName = Annotated[
    str | None,
    typer.Option("--scene", metavar="NAME", help="volume, deferred or reflections, for no image."),
]
HostCache = Annotated[
    str | None, typer.Option(metavar="SIZE", help="Memory for decoded tiles, such as 2G.")
]
DecodeLimit = Annotated[
    str | None, typer.Option(metavar="SIZE", help="The most that may be decoded in one piece.")
]


Backend = Annotated[str, typer.Option(metavar="NAME", help="auto, cuda, gl or cpu.")]
Inputs = Annotated[list[Path], typer.Argument(help="Files, folders or quoted patterns.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.")]
SeriesNumber = Annotated[
    int | None, typer.Option(metavar="N", help="Only this series, counted from 0.")
]
FrameNumber = Annotated[
    int | None, typer.Option(metavar="N", help="Only this frame, with all its channels.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace outputs.")]
AsStack = Annotated[
    bool, typer.Option("--stack", help="Take the files, or those numbered alike, as one stack.")
]


def option(metavar: str, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text)  # type: ignore[no-any-return]


def runner_for(scheduler: str | None) -> "Runner":
    """From here on, a polite kill tidies up as Ctrl+C does."""
    from tileloupe.kernels.export.batch import run_here
    from tileloupe.kernels.export.cluster import run_on_cluster

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return partial(run_on_cluster, scheduler) if scheduler else run_here


def limits_from(**sizes: str | None) -> "Limits":
    from tileloupe.tiles.limits import Limits, parse_size

    try:
        flags = {name: f"--{name.replace('_', '-')}" for name in sizes}
        return Limits.from_environment(
            **{name: parse_size(text, flags[name]) for name, text in sizes.items() if text}
        )
    except TileloupeError as error:
        raise typer.BadParameter(str(error)) from None


def region_from(text: str | None) -> "Rect | None":
    from tileloupe.tiles.grid import Rect

    try:
        return Rect(*map(int, text.split(","))) if text else None
    except (ValueError, TypeError):
        raise typer.BadParameter(
            f"--region is {text!r}; write x,y,width,height in pixels, such as 0,0,512,512"
        ) from None


def checked_choice(flag: str, given: str, choices: Sequence[str]) -> str:
    if (name := given.strip().lower()) not in choices:
        raise typer.BadParameter(f"{flag} cannot be {given!r}; it takes {', '.join(choices)}")
    return name


def checked_scene(given: str) -> "type[Scene]":
    with system_libraries():
        from tileloupe.interop.scenes import SCENES
    return SCENES[checked_choice("--scene", given, list(SCENES))]


def chain_from(
    filters: list[str] | None, recipe: Path | None, kernels: list[Path] | None
) -> tuple["Chain", "Catalog"]:
    from tileloupe.kernels.chain.recipe import assemble
    from tileloupe.kernels.chain.steps import cautions_of

    chain, catalog = assemble(recipe, filters or (), kernels or ())
    for caution in cautions_of(chain):
        report(caution)
    return chain, catalog


def check_output(
    path: Path, suffixes: Sequence[str], inputs: Sequence[Path], overwrite: bool = True
) -> None:
    """Check the one file that a command writes. A wrong ending or an input is a wrong call."""
    if path.suffix.lower() not in suffixes:
        raise typer.BadParameter(f"{path} must end in {' or '.join(filter(None, suffixes))}")
    if not is_folder(path.parent):
        raise TileloupeError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        refuse_replacing(path, inputs, overwrite)
    except OutputIsInputError as error:
        raise typer.BadParameter(str(error)) from None


def checked_strategy(given: str, names: Iterable[str]) -> str:
    name, valid = given.strip().lower().replace("_", "-"), ("auto", *names)
    if name not in valid:
        raise typer.BadParameter(
            f"there is no strategy {given!r}; the strategies are {', '.join(valid)}"
        )
    return name


@contextmanager
def system_libraries() -> Iterator[None]:
    """Turn the failed import of Qt or OpenGL on a bare system into one line."""
    try:
        yield
    except (ImportError, OSError, AttributeError) as error:
        cure = "scripts/run installs it" if sys.platform == "linux" else "update the system"
        raise GpuError(f"a system library for OpenGL or Qt is missing ({error}); {cure}") from error
