"""tileloupe objects"""

import glob
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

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
    Scheduler,
    SeriesNumber,
    chain_from,
    check_output,
    limits_from,
    option,
    runner_for,
)
from tileloupe.commands.progress import BatchReport
from tileloupe.tiles.paths import SameFiles, is_folder
from tileloupe.tiles.writers import ZARR, ExportError, format_named
from tileloupe.tiles.writers.output_path import OutputIsInputError, refuse_replacing


def objects(
    inputs: Inputs,
    output: Annotated[Path, option("TABLE.csv", "A row for each object.", "--output", "-o")],
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    split: Annotated[str | None, option("H", "Split touching objects; try 0.5 to 2.")] = None,
    fill_holes: Annotated[
        bool | None, typer.Option(help="Count an object's holes as part of it.", show_default=False)
    ] = None,
    min_area: Annotated[str | None, option("A", "The least area, in pixels.")] = None,
    max_area: Annotated[str | None, option("A", "The greatest area, in pixels.")] = None,
    exclude_edges: Annotated[
        bool | None, typer.Option(help="Leave out objects that the edge cuts.", show_default=False)
    ] = None,
    connectivity: Annotated[
        str | None, option("4|8", "With 4, pixels that meet at a corner are not joined.")
    ] = None,
    channel: Annotated[str | None, option("N", "The result's channel, by number or name.")] = None,
    inside: Annotated[
        Path | None, option("REGIONS", "Only in these regions: GeoJSON or ImageJ's ROI.")
    ] = None,
    pixel_size: Annotated[
        str | None, option("SIZE", "Such as 0.5um, in place of any that the files state.")
    ] = None,
    from_labels: Annotated[
        Path | None, option("FILE", "Take the objects from this label image, or folder of them.")
    ] = None,
    labels: Annotated[
        str | None, option("OUT", "Write a label image; for several inputs, a folder.")
    ] = None,
    outlines: Annotated[
        str | None, option("OUT.geojson", "Write outlines; for several inputs, a folder.")
    ] = None,
    summary: Annotated[
        Path | None, option("OUT.csv", "Write each frame's count, density and area fraction.")
    ] = None,
    backend: Backend = "auto",
    series: SeriesNumber = None,
    frame: FrameNumber = None,
    is_stack: AsStack = False,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
    host_cache: HostCache = None,
    decode_limit: DecodeLimit = None,
) -> None:
    """Count and measure objects, with no window."""
    from tileloupe.kernels.chain.steps import side_files
    from tileloupe.kernels.evaluate.backends import checked_backend
    from tileloupe.kernels.export.naming import pair_up, stack_named
    from tileloupe.kernels.export.options import Options
    from tileloupe.kernels.objects.batch import ObjectsTask, count_into_table, total_of
    from tileloupe.kernels.objects.options import ObjectOptions, options_in, regions_named_in
    from tileloupe.tiles.cancelling import Token

    chain, _ = chain_from(filters, recipe, kernels)
    typed = {"split": split, "min_area": min_area, "max_area": max_area, "channel": channel}
    given = {**typed, "fill_holes": fill_holes, "exclude_edges": exclude_edges, "inside": inside}
    given |= {"connectivity": connectivity, "pixel_size": pixel_size}
    settings = (options_in(recipe) or ObjectOptions()).updated(
        {name: value for name, value in given.items() if value is not None}
    )
    if settings.from_labels and not from_labels:
        from_labels = settings.from_labels.path
    options = Options(checked_backend(backend), series=series, position=frame)
    limits = limits_from(host_cache=host_cache, decode_limit=decode_limit)
    stacked = stack_named(inputs) if is_stack else ()
    pairing = pair_up(stacked[:1] or inputs, Path(labels or output), ".tif", lambda _: False)
    names = [name.relative_to(labels or output) for _, name in pairing.pairs]
    label_paths = _outputs("--labels", labels, names, ".tif")
    outline_paths = _outputs("--outlines", outlines, names, ".geojson")
    if not (labels or outlines):  # Then no file is named after an input.
        pairing.remarks = [each for each in pairing.remarks if each not in pairing.renamings]
    given_names = zip(pairing.pairs, names, strict=True)
    sources = [_label_image(from_labels, name, path) for (path, _), name in given_names]
    read = [*(path for path, _ in pairing.pairs), *filter(None, sources), *side_files(chain)]
    read += filter(None, [inside, regions_named_in(recipe), *stacked[1:]])
    _check_outputs([output, summary], [*label_paths, *outline_paths], read, overwrite)
    tasks = [
        ObjectsTask(
            path,
            output,
            options,
            limits,
            stacked=stacked[1:],
            name=str(path),
            objects=replace(settings, from_labels=None),
            from_labels=_absolute(sources[at]),
            labels=_absolute(label_paths[at]),
            outlines=_absolute(outline_paths[at]),
        )
        for at, (path, _) in enumerate(pairing.pairs)
    ]
    with BatchReport(pairing, "measured") as report:
        runner = runner_for(scheduler)
        if counted := count_into_table(
            tasks, chain, output, summary, Token(), report.advance, report.add, runner
        ):
            report.conclude(total_of(counted))
    if report.has_failures:
        raise typer.Exit(1)


def _absolute(path: Path | None) -> Path | None:
    return path and path.absolute()


def _outputs(flag: str, typed: str | None, names: Sequence[Path], suffix: str) -> list[Path | None]:
    """For each input: the file that is named, or its own in the folder that is."""
    from tileloupe.kernels.objects import geojson
    from tileloupe.kernels.objects.label_image import label_type_for

    if not typed:
        return [None] * len(names)
    path = Path(typed)
    is_geojson = path.suffix.lower() in geojson.SUFFIXES
    looks_like_file = (
        is_geojson or format_named(path) or (len(names) == 1 and path.suffix[1:].isalpha())
    )
    names_a_folder = typed.endswith(("/", os.sep)) or is_folder(path)
    if (names_a_folder and format_named(path) is not ZARR) or not looks_like_file:
        return [path / name.with_suffix(suffix) for name in names]
    if len(names) > 1:
        raise typer.BadParameter(f"{flag} names one file; for several inputs, name a folder")
    if suffix in geojson.SUFFIXES:
        check_output(path, geojson.SUFFIXES, ())
    else:
        try:
            label_type_for(path)
        except ExportError as error:
            raise typer.BadParameter(str(error)) from None
    return [path] * len(names)


def _label_image(named: Path | None, name: Path, image: Path) -> Path | None:
    """In a folder, it is named as the input is, with any ending or as Cellpose names its masks."""
    from tileloupe.tiles.readers import looks_like_image

    if not (named and is_folder(named)) or looks_like_image(named):
        return named
    stems = [name.stem + ending for ending in ("_cp_masks", "_labels", "")]
    alike = (named / name).parent.glob(f"{glob.escape(name.stem)}*")
    others = (each for each in alike if each not in SameFiles([image]))
    images = sorted(each for each in others if each.stem in stems and looks_like_image(each))
    if not images and named / name in SameFiles([image]):
        raise typer.BadParameter(f"{named} has no label image for {image}, but only that itself")
    if len(images) > 1 and named / name not in images:
        raise typer.BadParameter(f"{' and '.join(map(str, images))} may both be {image}'s labels")
    return images[0] if len(images) == 1 else named / name


def _check_outputs(
    tables: Sequence[Path | None], others: Sequence[Path | None], read: list[Path], overwrite: bool
) -> None:
    """Before any work, so that none is lost to a name that is taken."""
    for table in filter(None, tables):
        check_output(table, (".csv",), read, overwrite)
    if tables[1] and tables[0] and tables[0].resolve() == tables[1].resolve():
        raise typer.BadParameter("--summary and --output must name two files")
    inputs = SameFiles(read)
    for path in filter(None, others):
        if path in inputs:
            raise typer.BadParameter(str(OutputIsInputError(path)))
        refuse_replacing(path, (), overwrite)
