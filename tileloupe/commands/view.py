"""tileloupe view"""

from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import (
    DecodeLimit,
    Filters,
    HostCache,
    Kernels,
    Recipe,
    chain_from,
    check_output,
    checked_strategy,
    has_display,
    limits_from,
    system_libraries,
)
from tileloupe.tiles.errors import TileloupeError

_PICTURE_SUFFIXES = ("", ".png", ".jpg", ".jpeg")


def view(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Image files. Without any, a test chart."),
    ] = None,
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    strategy: Annotated[
        str, typer.Option(metavar="NAME", help="How tiles reach OpenGL, such as cuda-batched.")
    ] = "auto",
    versus: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show this strategy beside the first.")
    ] = None,
    race: Annotated[
        bool, typer.Option("--race", help="Race the strategies, and print the table.")
    ] = False,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Save the window once no tile is pending, and exit."),
    ] = None,
    host_cache: HostCache = None,
    gpu_cache: Annotated[
        str | None, typer.Option(metavar="SIZE", help="GPU memory for the view's tiles.")
    ] = None,
    disk_cache: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Disk space for pyramids that are built.")
    ] = None,
    decode_limit: DecodeLimit = None,
) -> None:
    """Show images in the window."""
    from tileloupe.tiles.background import in_background
    from tileloupe.tiles.chart import chart_source
    from tileloupe.tiles.image import open_to_view

    paths, (chain, catalog) = files or [], chain_from(filters, recipe, kernels)
    if screenshot:
        check_output(screenshot, _PICTURE_SUFFIXES, paths)
    limits = limits_from(
        host_cache=host_cache, gpu_cache=gpu_cache, disk_cache=disk_cache, decode_limit=decode_limit
    )
    opening = in_background(lambda: open_to_view(paths[0], limits) if paths else chart_source())
    with system_libraries():
        from tileloupe.gui.pane import Settings
        from tileloupe.gui.viewer import Viewer
        from tileloupe.interop.strategies import DISPLAYING
    image = opening.result()
    settings = Settings(chain, checked_strategy(strategy, DISPLAYING))
    rival = versus and checked_strategy(versus, DISPLAYING)
    if rival == "auto":
        raise typer.BadParameter("--versus takes a strategy by its name")
    if not has_display():
        raise TileloupeError(
            "there is no display to show the window on; set DISPLAY, or use tileloupe bench"
        )
    Viewer(
        image,
        settings,
        paths,
        catalog,
        limits=limits,
        versus=rival,
        race=race,
        screenshot=screenshot,
    ).run()
