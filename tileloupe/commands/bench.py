"""tileloupe bench"""

import re
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tileloupe.commands.options import (
    Filters,
    Kernels,
    Recipe,
    SceneName,
    chain_from,
    check_output,
    checked_choice,
    checked_scene,
    checked_strategy,
    system_libraries,
)
from tileloupe.commands.progress import progress_line
from tileloupe.gui.display_server import has_display
from tileloupe.tiles.errors import TileloupeError

if TYPE_CHECKING:
    from collections.abc import Callable

    from tileloupe.interop.engine import Engine
    from tileloupe.interop.lab.run import Benchmark
    from tileloupe.interop.lab.workload import Workload

_MOST_GL_WORK_MS = 1000
_REPORT_SUFFIXES = (".html", ".htm", ".json", ".csv")


def bench(
    file: Annotated[
        Path | None, typer.Argument(help="An image. Without one, the test chart of 64 tiles.")
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(metavar="COUNT,COUNT...", help="Repeat or crop the image to this many tiles."),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="WxH", help="Or to one frame of this size, such as 1920x1080."),
    ] = None,
    pixel_format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="rgba8, rgba16 or rgba32f.")
    ] = None,
    gl_work: Annotated[
        float, typer.Option(metavar="MS", help="GL work in flight as each frame starts.")
    ] = 0,
    strategies: Annotated[
        list[str] | None,
        typer.Option("--strategy", metavar="NAME", help="Race only this one. May be repeated."),
    ] = None,
    scene: SceneName = None,
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    reports: Annotated[
        list[Path] | None,
        typer.Option("--report", metavar="OUT.html", help="Write a page, or a .json or .csv file."),
    ] = None,
) -> None:
    """Race the strategies, or a scene's routes, and check their pixels. Needs no display."""
    from tileloupe.interop.lab.workload import FORMATS, Workload
    from tileloupe.kernels.stages.stacks import before_last_filters
    from tileloupe.tiles.chart import chart_source
    from tileloupe.tiles.image import ImageFile
    from tileloupe.tiles.stack import Stack

    extents, (chain, _) = _extents(tiles, size), chain_from(filters, recipe, kernels)
    pixel_format = pixel_format and checked_choice("--format", pixel_format, list(FORMATS))
    if not 0 <= gl_work <= _MOST_GL_WORK_MS:
        raise typer.BadParameter(f"--gl-work takes 0 to {_MOST_GL_WORK_MS} milliseconds")
    for path in reports or ():
        check_output(path, _REPORT_SUFFIXES, [file] if file else [])
    with system_libraries():
        from tileloupe.interop.engine import Engine
        from tileloupe.interop.lab import page, tables, terminal
        from tileloupe.interop.lab.run import run_to_the_end

    if scene and (file or tiles or chain or pixel_format or gl_work):
        raise typer.BadParameter(
            "--scene takes --size and --strategy, but no file or other workload"
        )
    if scene:
        make_lab = _scene_lab(scene, extents[0], strategies or [])
    else:
        stack = ImageFile(file).stack() if file else Stack.of_source(chart_source())
        source, chain = before_last_filters(stack, chain)
        dtype = FORMATS.get(pixel_format or "")
        make_lab = _strategy_lab(Workload(source, chain, extents, dtype, gl_work), strategies or [])
    with _offscreen_context(), closing(Engine()) as engine, progress_line() as announce:
        lab = make_lab(engine)
        for pause in run_to_the_end(lab):
            announce(f"{pause.share_done:4.0%} {pause.doing}")
        report = lab.report
    if as_json:
        print(tables.to_json(report))
    else:
        terminal.print_report(report)
    for path in reports or ():
        page.save_report(report, path)
    if not report.measured:
        raise TileloupeError(f"no strategy could run: {next(iter(report.refusals))}")


def _strategy_lab(workload: "Workload", given: list[str]) -> "Callable[[Engine], Benchmark]":
    from tileloupe.interop.lab.run import Lab
    from tileloupe.interop.strategies import AUTO, STRATEGIES

    asked = [checked_strategy(name, STRATEGIES) for name in given or STRATEGIES]

    def make_lab(engine: "Engine") -> Lab:
        names = dict.fromkeys(engine.choose(n).name if n == AUTO else n for n in asked)
        return Lab(engine, workload, list(names))

    return make_lab


def _scene_lab(name: str, size: object, given: list[str]) -> "Callable[[Engine], Benchmark]":
    from tileloupe.interop.lab.scene_run import DEFAULT_SIZE, SceneLab
    from tileloupe.interop.scenes.route import best_route, refusals, summaries
    from tileloupe.interop.strategies import AUTO

    scene = checked_scene(name)
    asked = [checked_strategy(route, summaries(scene)) for route in given]

    def make_lab(engine: "Engine") -> SceneLab:
        best = best_route(scene, refusals(scene, engine.devices))
        names = dict.fromkeys(best if route == AUTO else route for route in asked)
        return SceneLab(
            engine, scene, size if isinstance(size, tuple) else DEFAULT_SIZE, list(names)
        )

    return make_lab


def _extents(tiles: str | None, size: str | None) -> tuple[int | tuple[int, int] | None, ...]:
    from tileloupe.interop.lab.workload import MAX_TILES
    from tileloupe.tiles.grid import Rect, tiles_touching

    if size is not None:
        sides = re.fullmatch(r"\s*(\d{1,7})\s*[x\u00d7]\s*(\d{1,7})\s*", size, re.IGNORECASE)
        frame = Rect(0, 0, int(sides[1]), int(sides[2])) if sides else Rect(0, 0, 0, 0)
        if tiles is not None or not 0 < tiles_touching(frame).area <= MAX_TILES:
            raise typer.BadParameter(
                f"--size takes WxH, like 1920x1080, up to {MAX_TILES} tiles, and no --tiles"
            )
        return ((frame.width, frame.height),)
    if tiles is None:
        return (None,)
    words = tiles.replace(",", " ").split()
    if not words or not all(
        w.isdecimal() and len(w) < 9 and 0 < int(w) <= MAX_TILES for w in words
    ):
        raise typer.BadParameter(
            f"--tiles takes counts from 1 to {MAX_TILES}, such as 64,256, not {tiles!r}"
        )
    return tuple(dict.fromkeys(map(int, words)))


def _offscreen_context() -> AbstractContextManager[object]:
    with system_libraries():
        from tileloupe.kernels.gl.headless import headless_context

        if not has_display():
            return headless_context()
        from tileloupe.gui.application import offscreen_context
    return offscreen_context()
