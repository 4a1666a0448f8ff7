"""tileloupe run"""

import os
import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tileloupe.commands.options import (
    DecodeLimit,
    Filters,
    HostCache,
    Kernels,
    Recipe,
    RegionText,
    chain_from,
    checked_choice,
    limits_from,
    region_from,
)
from tileloupe.commands.progress import BatchReport
from tileloupe.tiles.paths import exists, is_folder
from tileloupe.tiles.pixels import SAMPLE_TYPES
from tileloupe.tiles.writers import FORMATS, ExportError, format_for, format_named

if TYPE_CHECKING:
    from tileloupe.kernels.export.options import Options

_COMPRESSIONS = tuple(dict.fromkeys(name for kind in FORMATS for name in kind.compressions))
_ENDINGS = (*(suffix[1:] for kind in FORMATS for suffix in kind.suffixes), "ome.tif")


def _option(metavar: str, text: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=text)  # type: ignore[no-any-return]


def run(
    inputs: Annotated[list[Path], typer.Argument(help="Files, folders or quoted patterns.")],
    typed_output: Annotated[
        str, _option("OUTPUT", "A file for one input, or a folder.", "--output", "-o")
    ],
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    backend: Annotated[str, _option("NAME", "auto, cuda, gl or cpu.")] = "auto",
    ending: Annotated[
        str | None,
        _option("ENDING", "For a folder: tif, imagej.tif, png, jpg, exr or npy.", "--format"),
    ] = None,
    dtype: Annotated[str | None, _option("TYPE", "Another sample type, such as float32.")] = None,
    compression: Annotated[
        str | None, _option("NAME", "TIFF: deflate, zstd, lzw, jpeg, none. EXR: zip, piz, none.")
    ] = None,
    region: RegionText = None,
    series: Annotated[int | None, _option("N", "Only this series, counted from 0.")] = None,
    frame: Annotated[int | None, _option("N", "Only this frame, with all its channels.")] = None,
    as_shown: Annotated[
        bool, typer.Option("--as-shown", help="8-bit RGB, with the window's automatic contrast.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs.")] = False,
    skip_done: Annotated[
        bool, typer.Option("--skip-done", help="Skip what this input and recipe made before.")
    ] = False,
    scheduler: Annotated[str | None, _option("ADDRESS", "Use this Dask cluster.")] = None,
    host_cache: HostCache = None,
    decode_limit: DecodeLimit = None,
) -> None:
    """Filter files into files, with no window."""
    from tileloupe.kernels.evaluate.backends import checked_backend
    from tileloupe.kernels.export.batch import run_batch, run_here
    from tileloupe.kernels.export.cluster import run_on_cluster
    from tileloupe.kernels.export.manifest import DoneList
    from tileloupe.kernels.export.naming import Pairing, pair_up
    from tileloupe.kernels.export.options import Options

    chain, _ = chain_from(filters, recipe, kernels)
    limits = limits_from(host_cache=host_cache, decode_limit=decode_limit)
    options = Options(
        checked_backend(backend),
        dtype and checked_choice("--dtype", dtype, SAMPLE_TYPES),
        compression and checked_choice("--compression", compression, _COMPRESSIONS),
        region_from(region),
        series,
        frame,
        as_shown,
        overwrite=overwrite,
    )
    if as_shown and dtype:
        raise typer.BadParameter("--as-shown always writes uint8; leave --dtype out")
    suffix = ending and "." + checked_choice("--format", ending.lstrip("."), _ENDINGS)
    output = Path(typed_output)
    is_file = not typed_output.endswith(("/", os.sep)) and _names_one_file(inputs, output)
    _check_format(output if is_file else None, suffix, options)
    if is_file:
        done = DoneList(output.parent) if skip_done else None
        pairing = Pairing([(inputs[0], output)])
    else:
        done = DoneList(output)
        pairing = pair_up(inputs, output, suffix, done.has_output)
    # So that a polite kill tidies up as Ctrl+C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with BatchReport(pairing) as report:
        for outcome in run_batch(
            pairing.pairs,
            chain,
            options,
            limits,
            done=done,
            skips_done=skip_done,
            runner=partial(run_on_cluster, scheduler) if scheduler else run_here,
            on_progress=report.advance,
        ):
            report.add(outcome)
    if report.has_failures:
        raise typer.Exit(1)


def _names_one_file(inputs: list[Path], output: Path) -> bool:
    from tileloupe.kernels.export.naming import is_pattern

    is_one = len(inputs) == 1 and not (is_folder(inputs[0]) or is_pattern(inputs[0]))
    looks_like_file = format_named(output) or (is_one and output.suffix[1:].isalpha())
    if is_folder(output) or not (looks_like_file or exists(output)):
        return False
    if not is_one:
        raise typer.BadParameter(f"{output} names one file; for several inputs, name a folder")
    return True


def _check_format(file: Path | None, suffix: str | None, options: "Options") -> None:
    """Refuse a format that would fail for every input, once and as a wrong call."""
    if not (file or suffix):
        return
    asked = Path(f"any{suffix}")
    try:
        kind = format_for(file or asked)
        kind.check(options.dtype, options.compression)
    except ExportError as error:
        raise typer.BadParameter(str(error)) from None
    if file and suffix and format_for(asked) is not kind:
        raise typer.BadParameter(f"{file} is {kind.name} by its name; leave --format out")
    if file and suffix == ".ome.tif" and ".ome." not in file.name.lower():
        raise typer.BadParameter(f"for OME-TIFF, end {file} in .ome.tif")
