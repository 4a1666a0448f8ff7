"""tileloupe run"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tileloupe.commands.options import (
    AsStack,
    Backend,
    DecodeLimit,
    Filters,
    FrameNumber,
    HostCache,
    Inputs,
    Kernels,
    Overwrite,
    Recipe,
    RegionText,
    Scheduler,
    SeriesNumber,
    chain_from,
    checked_choice,
    limits_from,
    option,
    region_from,
    runner_for,
)
from tileloupe.commands.progress import BatchReport
from tileloupe.tiles.paths import exists, is_folder
from tileloupe.tiles.sample_types import SAMPLE_TYPES
from tileloupe.tiles.writers import FORMATS, ExportError, format_for, format_named

if TYPE_CHECKING:
    from tileloupe.kernels.export.options import Options
    from tileloupe.tiles.limits import Limits

_COMPRESSIONS = tuple(dict.fromkeys(name for kind in FORMATS for name in kind.compressions))
_ENDINGS = (*(suffix[1:] for kind in FORMATS for suffix in kind.suffixes), "ome.tif")


def run(
    inputs: Inputs,
    typed_output: Annotated[
        str, option("OUTPUT", "A file for one input, or a folder.", "--output", "-o")
    ],
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    backend: Backend = "auto",
    ending: Annotated[
        str | None,
        option("ENDING", "For a folder: tif, imagej.tif, png, jpg, exr, npy or zarr.", "--format"),
    ] = None,
    dtype: Annotated[str | None, option("TYPE", "Another sample type, such as float32.")] = None,
    compression: Annotated[
        str | None,
        option(
            "NAME",
            "TIFF: deflate, zstd, lzw, jpeg, none. EXR: zip, piz, none. Zarr: zstd, deflate, none.",
        ),
    ] = None,
    region: RegionText = None,
    series: SeriesNumber = None,
    frame: FrameNumber = None,
    as_shown: Annotated[
        bool, typer.Option("--as-shown", help="8-bit RGB, with the window's automatic contrast.")
    ] = False,
    is_stack: AsStack = False,
    overwrite: Overwrite = False,
    skip_done: Annotated[
        bool, typer.Option("--skip-done", help="Skip what this input and recipe made before.")
    ] = False,
    scheduler: Scheduler = None,
    host_cache: HostCache = None,
    decode_limit: DecodeLimit = None,
) -> None:
    """Filter files into files, with no window."""
    from tileloupe.kernels.evaluate.backends import checked_backend
    from tileloupe.kernels.export.batch import run_batch
    from tileloupe.kernels.export.manifest import DoneList
    from tileloupe.kernels.export.naming import Pairing, pair_up, stack_named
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
    stacked: tuple[Path, ...] = ()
    if is_stack:
        first, *others = stack_named(inputs)
        inputs, stacked = [first], tuple(others)
    is_file = _names_one_file(inputs, typed_output, limits)
    _check_format(output if is_file else None, suffix, options)
    if is_file:
        done = DoneList(output.parent) if skip_done else None
        pairing = Pairing([(inputs[0], output)])
    else:
        done = DoneList(output)
        pairing = pair_up(inputs, output, suffix, done.has_output)
    with BatchReport(pairing) as report:
        for outcome in run_batch(
            pairing.pairs,
            chain,
            options,
            limits,
            done=done,
            skips_done=skip_done,
            stacked=stacked,
            runner=runner_for(scheduler),
            on_progress=report.advance,
        ):
            report.add(outcome)
    if report.has_failures:
        raise typer.Exit(1)


def _names_one_file(inputs: list[Path], typed_output: str, limits: "Limits") -> bool:
    from tileloupe.kernels.export.naming import is_pattern
    from tileloupe.tiles.readers import is_one_image

    kind, first = format_named(output := Path(typed_output)), inputs[0]
    is_one = len(inputs) == 1 and not (is_folder(first) or is_pattern(first))
    looks_like_file = kind or (is_one and output.suffix[1:].isalpha())
    is_plain_folder = is_folder(output) and not (kind and kind.is_folder)
    if typed_output.endswith(("/", os.sep)) or is_plain_folder:
        return False
    if not (looks_like_file or exists(output)):
        return False
    is_whole = len(inputs) == 1 and is_folder(first) and is_one_image(first, limits.decode_limit)
    if not (is_one or is_whole):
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
