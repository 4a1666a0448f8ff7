"""tileloupe bench"""

from contextlib import AbstractContextManager, closing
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
from tileloupe.commands.progress import progress_line
from tileloupe.tiles.errors import TileloupeError

MAX_TILES = 4096


def bench(
    file: Annotated[
        Path | None,
        typer.Argument(help="An image. Without one, the test chart of 64 tiles."),
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(
            metavar="COUNT,COUNT...",
            help=f"Tiles a frame, up to {MAX_TILES}. The image is repeated or cropped to fit.",
        ),
    ] = None,
    strategies: Annotated[
        list[str] | None,
        typer.Option("--strategy", metavar="NAME", help="Race only this one. May be repeated."),
    ] = None,
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
) -> None:
    """Race the strategies offscreen and check their pixels. Needs no display."""
    from tileloupe.kernels.syntax import format_step
    from tileloupe.tiles.chart import chart_source
    from tileloupe.tiles.readers import open_image

    counts = None if tiles is None else _tile_counts(tiles)
    chain, _ = chain_from(filters, recipe, kernels)
    with system_libraries():
        from tileloupe.interop.bench import bench_jobs, run_bench
        from tileloupe.interop.engine import Engine
        from tileloupe.interop.report import Measured, Report, describe_machine
        from tileloupe.interop.strategies import AUTO, STRATEGIES

        context = _offscreen_context()
    asked = [checked_strategy(name) for name in strategies or STRATEGIES]
    source = open_image(file) if file else chart_source()
    jobs = bench_jobs(source, chain, counts, MAX_TILES)

    with context, closing(Engine()) as engine, progress_line() as announce:
        names = dict.fromkeys(engine.choose(n).name if n == AUTO else n for n in asked)
        results = run_bench(engine, jobs, list(names), announce)
        machine = describe_machine(engine.devices)
    report = Report(machine, source.name, [format_step(step) for step in chain], results)
    if as_json:
        print(report.to_json())
    else:
        report.print_table()
    if not any(isinstance(result, Measured) for result in results):
        raise TileloupeError("none of these strategies can run here; leave out --strategy")


def _tile_counts(text: str) -> list[int]:
    words = text.replace(",", " ").split()
    if not words or not all(
        w.isdecimal() and len(w) < 9 and 0 < int(w) <= MAX_TILES for w in words
    ):
        raise typer.BadParameter(
            f"--tiles takes counts from 1 to {MAX_TILES}, such as 64,256, not {text!r}"
        )
    return list(dict.fromkeys(map(int, words)))


def _offscreen_context() -> AbstractContextManager[object]:
    if has_display():
        from tileloupe.gui.application import offscreen_context

        return offscreen_context()
    from tileloupe.kernels.gl.headless import headless_context

    return headless_context()
