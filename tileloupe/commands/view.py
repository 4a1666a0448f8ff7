"""tileloupe view"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tileloupe.commands.launch import opening_at_launch
from tileloupe.commands.options import (
    AsStack,
    DecodeLimit,
    Filters,
    HostCache,
    Kernels,
    Recipe,
    SceneName,
    chain_from,
    check_output,
    checked_scene,
    checked_strategy,
    limits_from,
    system_libraries,
)
from tileloupe.gui.display_server import has_display
from tileloupe.tiles.errors import TileloupeError

if TYPE_CHECKING:
    from tileloupe.gui.session.workspace import Workspace
    from tileloupe.interop.lab.results import Report
    from tileloupe.kernels.chain.syntax import Catalog
    from tileloupe.tiles.limits import Limits

_PICTURE_SUFFIXES = ("", ".png", ".jpg", ".jpeg")


def view(
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Image files, a folder or a workspace. With none, a start screen."),
    ] = None,
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    is_stack: AsStack = False,
    strategy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="How tiles reach OpenGL, such as cuda-batched; or a scene's route. "
            "Without it, the winner that you took from a race, or else auto.",
        ),
    ] = None,
    versus: Annotated[
        str | None, typer.Option(metavar="NAME", help="A/B: run this strategy beside the first.")
    ] = None,
    lab: Annotated[
        bool, typer.Option("--lab", help="Open on the lab, with any JSON reports among the files.")
    ] = False,
    race: Annotated[
        bool, typer.Option("--race", help="Race the strategies in the lab, and print the table.")
    ] = False,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Save the window once no tile is pending, and exit."),
    ] = None,
    scene: SceneName = None,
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
    from tileloupe.kernels.objects.options import options_in
    from tileloupe.tiles.background import in_background, result_of, share_heaps
    from tileloupe.tiles.chart import chart_source
    from tileloupe.tiles.image import Location, open_to_view

    share_heaps()
    paths, (chain, catalog) = files or [], chain_from(filters, recipe, kernels)
    if screenshot:
        check_output(screenshot, _PICTURE_SUFFIXES, paths)
    may_explain = partial(opening_at_launch, files, not screenshot)
    with may_explain():
        if any("*" in str(path) or "?" in str(path) for path in paths):
            from tileloupe.kernels.export.naming import expanded

            paths = expanded(paths)
        reports = _reports_among(paths)
    lab = lab or bool(reports)
    paths = [path for path in paths if path not in reports]
    limits = limits_from(
        host_cache=host_cache, gpu_cache=gpu_cache, disk_cache=disk_cache, decode_limit=decode_limit
    )
    if scene:
        if paths or chain:
            raise typer.BadParameter("--scene takes no file and no filter")
        _view_scene(scene, strategy, versus, race, screenshot, limits, reports)
        return
    options = options_in(recipe)
    with may_explain():
        workspace = _workspace_among(paths, catalog, limits)
    if workspace:
        chain, catalog = (
            (*workspace.chain, *(chain if filters or recipe else ())),
            workspace.catalog,
        )
        workspace, paths = replace(workspace, chain=chain), []
    first = workspace.image if workspace else None
    location: Location | None = paths[0] if paths else None
    if is_stack and paths:
        from tileloupe.kernels.export.naming import stack_named

        with may_explain():
            location, paths = stack_named(paths), []
    opening = in_background(
        lambda: open_to_view(location, limits) if location else first or chart_source()
    )
    with system_libraries():
        from tileloupe.gui.program import WindowProgram
        from tileloupe.gui.session.session import Session
        from tileloupe.interop.strategies import DISPLAYING
    with may_explain():
        session = Session.of(result_of(opening), chain, catalog, paths)
    if strategy is not None:
        session = replace(session, strategy=checked_strategy(strategy, DISPLAYING))
    rival = _checked_rival(versus, DISPLAYING)
    _require_display()
    # A screenshot comes out the same whatever the user has left behind.
    program = WindowProgram(session, limits, remembers=not screenshot)
    program.start_with(workspace, options, is_bare=not (files or chain or race or rival or lab))
    if strategy is not None:
        program.keep_strategy()
    if rival:
        program.start_ab(rival)
    if lab:
        program.open_lab(reports)
    program.run(race, screenshot)


def _workspace_among(paths: list[Path], catalog: "Catalog", limits: "Limits") -> "Workspace | None":
    if not any(path.suffix.lower() == ".toml" for path in paths):
        return None
    if len(paths) > 1:
        raise typer.BadParameter("a workspace opens alone; for its chain, write --recipe before it")
    with system_libraries():
        from tileloupe.gui.session import workspace
    try:
        return workspace.load(paths[0], catalog, limits)
    except workspace.NeedsKernels as error:
        raise TileloupeError(f"{error}; name it with --kernel") from None


def _view_scene(
    name: str,
    route: str | None,
    versus: str | None,
    race: bool,
    screenshot: Path | None,
    limits: "Limits",
    reports: "dict[Path, Report]",
) -> None:
    from tileloupe.tiles.chart import chart_source

    with system_libraries():
        from tileloupe.gui.program import WindowProgram
        from tileloupe.gui.session.session import Session
        from tileloupe.interop.scenes.route import summaries
    scene = checked_scene(name)
    route = None if route is None else checked_strategy(route, summaries(scene))
    rival = _checked_rival(versus, summaries(scene))
    _require_display()
    program = WindowProgram(Session.of(chart_source()), limits, remembers=not screenshot)
    program.open_lab(reports)
    program.open_scene(scene, route, rival)
    program.run(race, screenshot)


def _reports_among(paths: list[Path]) -> "dict[Path, Report]":
    from tileloupe.interop.lab.naming import is_named_as_report

    if not (named := list(filter(is_named_as_report, paths))):
        return {}
    with system_libraries():
        from tileloupe.interop.lab.reading import load_report
    return {path: load_report(path) for path in named}


def _checked_rival(versus: str | None, names: Iterable[str]) -> str | None:
    rival = versus and checked_strategy(versus, names)
    if rival == "auto":
        raise typer.BadParameter("--versus takes a strategy by its name")
    return rival


def _require_display() -> None:
    if not has_display():
        raise TileloupeError(
            "there is no display to show the window on; set DISPLAY, or use tileloupe bench"
        )
