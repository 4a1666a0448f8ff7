"""Exporting one image."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tileloupe.kernels.chain.steps import IS_BOUNDARY, Chain
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.backends import on_backend
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.kernels.export.blocks import BlockFilter
from tileloupe.kernels.export.manifest import pin_entries
from tileloupe.kernels.export.options import Options, Written
from tileloupe.kernels.stages.evaluation import Purpose, stage_cache
from tileloupe.kernels.stages.shape import moved_metadata
from tileloupe.kernels.stages.stacks import ReshapedSource, Reshaper
from tileloupe.kernels.statistics.contrast import extents_of
from tileloupe.tiles import geo
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.atomic import atomic_file, atomic_folder
from tileloupe.tiles.background import in_parallel
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.colour import CHROMATICITIES
from tileloupe.tiles.display import Display, needs_stretching
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile, checked_region
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.missing import Stored
from tileloupe.tiles.pixels import PixelFormat, quantize
from tileloupe.tiles.source import bounds_of
from tileloupe.tiles.stack import Stack
from tileloupe.tiles.writers import ExportError, format_for
from tileloupe.tiles.writers.base import Block, Target, Writer
from tileloupe.tiles.writers.fitting import Fitted, fit
from tileloupe.tiles.writers.output_path import refuse_replacing
from tileloupe.tiles.writers.samples import CLIPPED, PAINTED, Tally, file_samples, notes_on

_RGB8 = PixelFormat(np.dtype(np.uint8), 3, False, 0, 255)


def stacks_of(file: ImageFile, options: Options) -> list[Stack]:
    """The series to export.

    With a region, a frame or `as_shown`, that is only the named one or the first.
    """
    is_of_one = options.region or options.as_shown or options.position is not None
    if options.series is not None or is_of_one:
        return [file.stack(options.series or 0)]
    return [file.stack(index) for index in range(len(file.contents.series))]


def export(
    stacks: Sequence[Stack],
    chain: Chain,
    output: Path,
    options: Options,
    token: Token | None = None,
    memory_share: float = 1,
) -> Written:
    """Filter stacks into one file, which appears whole or not at all.

    Raises TileloupeError, and CancelledError.
    """
    refuse_replacing(output, (), overwrite=True)  # A folder of the user's own would be deleted.
    pin_entries(output)
    write = partial(_export, stacks, chain, output, options, token or Token(), memory_share)
    failed: list[str] = []
    written = on_backend(options.backend, chain, write, failed.append)
    return replace(written, notes=(*written.notes, *failed))


def _export(
    stacks: Sequence[Stack],
    chain: Chain,
    output: Path,
    options: Options,
    token: Token,
    memory_share: float,
    evaluator: Evaluator,
) -> Written:
    kind = format_for(output)
    kind.check(options.dtype, options.compression)
    compression = options.compression or next(iter(kind.compressions), "")
    reshapers: list[Reshaper] = []
    if any(map(IS_BOUNDARY, chain)):
        settings = Purpose.EXPORT, evaluator.name, token, stage_cache(memory_share)
        reshapers = [Reshaper(stack, *settings) for stack in stacks]
        stacks, chain = _reshaped(reshapers, chain), ()
    regions = [_region_of(stack, options) for stack in stacks]
    wanted = [_target(*each, options) for each in zip(stacks, regions, strict=True)]
    fitted = fit(wanted, kind, options.dtype, compression, output.name)
    run = _ExportRun(chain, evaluator, options, token, fitted, memory_share)
    try:
        with (atomic_folder if kind.is_folder else atomic_file)(
            output, options.overwrite
        ) as unfinished:
            writer = kind.writer(
                unfinished, [each.target for each in fitted], compression, output.name
            )
            try:
                for series in range(len(fitted)):
                    run.write(writer, series, stacks[series], regions[series])
                writer.finish()
            finally:
                with suppress(OSError):  # It could only repeat what has gone wrong already.
                    writer.close()
            token.report(1)
    except OSError as error:
        raise ExportError(f"cannot write {output}: {error.strerror or error}") from error
    notes = [note for each in reshapers for note in each.evaluation.cautions]
    notes += [note for each in fitted for note in each.notes]
    layouts = [each.target.format for each in fitted]
    converted = [a for a, b in zip(layouts, wanted, strict=False) if a.dtype != b.format.dtype]
    notes += notes_on(run.tally, (converted or layouts)[0], bool(converted))
    if run.tally[CLIPPED] and any(each.rescales for each in fitted):
        notes.append("the samples were scaled from black to white; --dtype keeps their values")
    return Written(evaluator.name, tuple(dict.fromkeys(notes)))


def _reshaped(reshapers: Sequence[Reshaper], chain: Chain) -> list[Stack]:
    """Each series with the whole chain applied, so that no pixel leaves the GPU on the way."""
    results = []
    for number, reshaper in enumerate(reshapers):
        try:
            results.append(reshaper.stack_of(reshaper.stage_for(chain)))
        except FilterError as error:
            if len(reshapers) == 1:
                raise
            raise FilterError(f"{error} (in series {number}; --series picks one)") from None
    return results


def _region_of(stack: Stack, options: Options) -> Rect:
    source = stack.source_at(0)
    if not 0 <= (options.position or 0) < stack.positions:
        last = stack.positions - 1
        raise ExportError(f"{source.name} has no frame {options.position}; its last is {last}")
    size = source.width, source.height
    return checked_region(options.region or bounds_of(source), size, source.name)


def _target(stack: Stack, region: Rect, options: Options) -> Target:
    metadata = moved_metadata(
        stack.metadata_of(options.position), Affine.shift(-region.x, -region.y)
    )
    axes = stack.axes if options.position is None else ()
    if options.as_shown:
        display = options.display or Display.plain(stack.source_at(0).format, stack.metadata)
        return Target(region.width, region.height, _RGB8, _as_shown(metadata, display), axes)
    channel_axis = stack.channel_axis and min(stack.channel_axis, len(axes))
    layout = stack.source_at(0).stored_format
    return Target(region.width, region.height, layout, metadata, axes, channel_axis, stack.has_mask)


def _as_shown(found: Metadata, display: Display) -> Metadata:
    """The metadata for an 8-bit picture of the image, with nothing on channels or values."""
    return replace(
        found,
        is_rgb=True,
        is_linear=False,
        channel_names=(),
        channel_notes=(),
        plane_colours=(),
        channel_colours=(),
        channel_tables=(),
        channel_types=(),
        display_ranges=(),
        value_unit="",
        calibration="",
        nodata=None,
        icc_profile=None,
        png_chunks=(),
        geo_tags=geo.without_band_notes(found.geo_tags),
        exr_attributes=tuple(each for each in found.exr_attributes if each.name != CHROMATICITIES),
        dropped=(*found.dropped, *_colour_losses(found, display)),
    )


def _colour_losses(found: Metadata, display: Display) -> tuple[str, ...]:
    """Nothing is lost of a profile that the picture's sRGB has been made from."""
    space = display.space
    if space.fault:
        return (f"{space.fault} and so not applied",)
    if not (space.profile or space.chromaticities):
        return ("the colour profile",) if found.png_chunks else ()
    if display.conversion or not space.conversion:
        return ()
    return ("the colour profile",) if space.profile else ("the primaries (chromaticities)",)


class _ExportRun:
    """One export in progress, which filters and encodes blocks and counts what is done."""

    def __init__(
        self,
        chain: Chain,
        evaluator: Evaluator,
        options: Options,
        token: Token,
        fitted: list[Fitted],
        memory_share: float,
    ) -> None:
        self._chain, self._evaluator, self._options = chain, evaluator, options
        self._token, self._fitted, self._memory_share = token, fitted, memory_share
        self._done = 0
        self._total = sum(each.target.bounds.area * each.target.positions for each in fitted)
        self.tally: Tally = Counter()

    def write(self, writer: Writer, series: int, stack: Stack, region: Rect) -> None:
        fitted = self._fitted[series]
        filter_at = partial(self._filter, stack, region, fitted, writer.in_rows)
        first = filter_at(0)
        display = self._display(stack, first)
        has_gaps = stack.has_mask or stack.metadata.nodata is not None

        def blocks() -> Iterator[tuple[BlockFilter, Block]]:
            for position in range(fitted.target.positions):
                frame = filter_at(position) if position else first
                for block in frame.blocks():
                    yield frame, Block(series, position, block)

        def encode(task: tuple[BlockFilter, Block]) -> tuple[Callable[[], None], int, Tally]:
            (frame, block), tally = task, Counter[str]()
            in_source = block.region.moved(region.x, region.y)
            if display:
                shown = _shown(frame, in_source, display, tally)
                stored = file_samples(shown, {}, _RGB8, fitted, tally)
            else:
                stored = _samples(frame, in_source, fitted, has_gaps, tally)
            return writer.encode(block, stored), in_source.area, tally

        with closing(in_parallel(encode, blocks(), first.workers)) as encoded:
            for write, area, tally in encoded:
                write()
                self._done, self.tally = self._done + area, self.tally + tally
                self._token.report(self._done / self._total)

    def _filter(
        self, stack: Stack, region: Rect, fitted: Fitted, in_rows: bool, position: int
    ) -> BlockFilter:
        source = stack.source_at(self._options.position or position)
        with self._evaluator.in_use():
            chain = Measurements(source).measured(self._chain, self._evaluator, 0, self._token)
        is_converted = fitted.target.format.dtype != source.stored_format.dtype
        job = replace(
            Job.whole(source, chain), unrounded=is_converted and not self._options.as_shown
        )
        return BlockFilter(job.over(region), self._evaluator, in_rows, self._memory_share)

    def _display(self, stack: Stack, frame: BlockFilter) -> Display | None:
        if self._options.display or not self._options.as_shown:
            return self._options.display
        source = frame.source
        plain = Display.plain(source.format, stack.metadata)
        if not needs_stretching(source.stored_format, stack.metadata):
            return plain
        found = extents_of(source, frame.chain, plain, self._token, evaluator=self._evaluator)
        return plain.fitted_to([found], source.format)


def _shown(frame: BlockFilter, region: Rect, display: Display, tally: Tally) -> Stored:
    layout = frame.source.format
    channels = display.channels_read(layout)
    values = np.array(frame.source.read_channels(region, 0, channels))
    for channel, result in frame.results(region, channels).items():
        values[..., channels.index(channel)] = quantize(result, layout)
    tally[PAINTED] += int(np.count_nonzero(~np.isfinite(values).all(axis=2)))
    return Stored(display.rgb_of_shown(values, layout))


def _samples(
    frame: BlockFilter, region: Rect, fitted: Fitted, has_gaps: bool, tally: Tally
) -> Stored:
    given = frame.source.stored_format
    if fitted.target.format == given and not has_gaps:
        if not frame.changed:
            return frame.source.read_stored(region)
        if len(frame.changed) == given.channels:
            result = frame.whole_result(region)
            return Stored(result if result.dtype == given.dtype else quantize(result, given))
    if isinstance(frame.source, ReshapedSource) and fitted.target.format.dtype != given.dtype:
        return file_samples(frame.source.read_unrounded(region), {}, given, fitted, tally)
    results = frame.results(region, frame.changed)
    return file_samples(frame.source.read_stored(region), results, given, fitted, tally)
