"""From results to the samples that a file holds."""

from collections import Counter
from typing import Any

import numpy as np

from tileloupe.tiles.missing import Gaps, Stored, mark_nodata
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize
from tileloupe.tiles.writers import light
from tileloupe.tiles.writers.fitting import Fitted

Tally = Counter[str]
CLIPPED, MOVED, FILLED = "clipped", "moved off nodata", "filled"
PAINTED = "pixels have missing samples, and are painted magenta"


def file_samples(
    source: Stored, results: dict[int, Pixels], given: PixelFormat, fitted: Fitted, tally: Tally
) -> Stored:
    """`results` has the channels that filters changed. The others come from the source exactly."""
    target = fitted.target
    layout, nodata = target.format, target.metadata.nodata
    samples = np.full((*source.samples.shape[:2], layout.channels), layout.black, layout.dtype)
    gaps = np.zeros(samples.shape, bool)
    results = results | light.converted(
        lambda channel: results.get(channel, source.samples[..., channel]), given, fitted, tally
    )
    for place, channel in enumerate(fitted.channels):
        if channel is None:
            continue
        values, missing = results.get(channel, source.samples[..., channel]), gaps[..., place]
        if source.gaps is not None:
            missing |= source.gaps[..., channel]
            if channel in results:
                values = np.where(missing, source.samples[..., channel], values)
        if not layout.is_float and (unknown := ~np.isfinite(values)).any():
            missing |= unknown
            values = np.where(unknown, np.nan, values)  # Infinity would be clamped to white.
            if nodata is None and not target.has_mask:
                tally[FILLED] += int(np.count_nonzero(unknown))
        # Floats can stay NaN by themselves, unless the file has its own way to say so.
        elif channel in results and source.gaps is not None:
            missing |= np.isnan(values)
        if fitted.rescales or (fitted.rescales_alpha and place == layout.channels - 1):
            shares = (values.astype(np.float64) - given.black) / (given.white - given.black)
            values = layout.black + shares * (layout.white - layout.black)
        samples[..., place], clipped = _in_type(values, layout)
        if layout.dtype != given.dtype:
            tally[CLIPPED] += int(np.count_nonzero(clipped & ~missing))
    if nodata is not None:
        tally[MOVED] += mark_nodata(samples, gaps, nodata)
    return Stored(samples, gaps if nodata is not None or target.has_mask else None)


def _in_type(values: Pixels, layout: PixelFormat) -> tuple[Pixels, Gaps]:
    """Also says which values did not fit."""
    if layout.is_float:
        samples = quantize(values, layout)
        return samples, np.isinf(samples) & np.isfinite(values)
    limits: np.iinfo[Any] = np.iinfo(layout.dtype)
    if values.dtype.kind == "f":
        values = np.rint(values.astype(np.result_type(values.dtype, np.float32)))
        return quantize(values, layout), (values < limits.min) | (values > limits.max)
    own: np.iinfo[Any] = np.iinfo(values.dtype)
    fitting = values.clip(max(limits.min, own.min), min(limits.max, own.max))
    return fitting.astype(layout.dtype), fitting != values


def notes_on(tally: Tally, layout: PixelFormat, was_converted: bool) -> list[str]:
    notes = []
    if was_converted and (tally[CLIPPED] or not layout.is_float):
        notes.append(f"{tally[CLIPPED]:,} samples were clipped to fit {layout.dtype}")
    if tally[MOVED]:
        notes.append(f"{tally[MOVED]:,} samples would have equalled nodata, and moved by one step")
    if tally[FILLED]:
        notes.append(f"{tally[FILLED]:,} missing samples are written as {layout.black:g}")
    told = light.RAISED, light.HIDDEN, light.CLEARED, PAINTED
    return notes + [f"{tally[what]:,} {what}" for what in told if tally[what]]
