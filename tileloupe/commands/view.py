"""tileloupe view"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import (
    Filters,
    Kernels,
    Recipe,
    chain_from,
    checked_strategy,
    has_display,
    system_libraries,
)
from tileloupe.tiles.errors import TileloupeError

_PICTURE_SUFFIXES = ("", ".png", ".jpg", ".jpeg")


def view(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="PNG, JPEG or TIFF images. Without any, a test chart."),
    ] = None,
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help="How tiles reach OpenGL, such as cuda-batched.")
    ] = "auto",
    race: Annotated[
        bool, typer.Option("--race", help="Race the strategies, and print the table.")
    ] = False,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Save the window once no tile is pending, and exit."),
    ] = None,
) -> None:
    """Show images in the window."""
    from tileloupe.tiles.background import in_background
    from tileloupe.tiles.chart import chart_source
    from tileloupe.tiles.readers import open_image

    paths, (chain, catalog) = files or [], chain_from(filters, recipe, kernels)
    if screenshot:
        _check_screenshot_path(screenshot, paths)
    decoding = in_background(partial(open_image, paths[0]) if paths else chart_source)
    with system_libraries():
        from tileloupe.gui.pane import Settings
        from tileloupe.gui.viewer import Viewer
    source = decoding.result()
    settings = Settings(chain, checked_strategy(strategy))
    if not has_display():
        raise TileloupeError(
            "there is no display to show the window on; set DISPLAY, or use tileloupe bench"
        )
    Viewer(source, settings, paths, catalog, race=race, screenshot=screenshot).run()


def _check_screenshot_path(screenshot: Path, inputs: list[Path]) -> None:
    if screenshot.suffix.lower() not in _PICTURE_SUFFIXES:
        raise typer.BadParameter(f"{screenshot} must end in .png or .jpg")
    if not screenshot.parent.is_dir():
        raise TileloupeError(f"cannot write {screenshot}: there is no folder {screenshot.parent}")
    if screenshot.exists() and any(path.exists() and screenshot.samefile(path) for path in inputs):
        raise typer.BadParameter(f"the screenshot would replace {screenshot}; name another file")
