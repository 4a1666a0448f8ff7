"""The `cpu` backend: NumPy and SciPy, and the reference for the others."""

import os
from functools import partial

import numpy as np

from tileloupe.kernels.chain import Chain
from tileloupe.kernels.job import Job
from tileloupe.tiles.background import in_background
from tileloupe.tiles.grid import Rect, divide_up
from tileloupe.tiles.pixels import PixelFormat, Pixels, quantize

_MIN_BAND_ROWS = 64


def apply_chain(pixels: Pixels, pixel_format: PixelFormat, chain: Chain, level: int = 0) -> Pixels:
    """Filter a whole image in one piece."""
    if not chain:
        return pixels
    with np.errstate(all="ignore"):
        values = pixels.astype(np.float32)
        for step in chain:
            result = step.filter.reference(
                values, pixel_format, **step.resolved(pixel_format, level)
            )
            changed = np.isin(range(pixel_format.channels), step.changed_channels(pixel_format))
            np.copyto(values, result, where=changed & np.isfinite(values))
    return quantize(values, pixel_format)


def evaluate(job: Job, region: Rect) -> Pixels:
    """Filter one region, in a band for each core."""
    if not job.chain:
        return job.source.read(*region, job.level)
    # A band much thinner than its halo would mostly repeat its neighbours' work.
    rows = max(divide_up(region.height, os.cpu_count() or 1), _MIN_BAND_ROWS, 2 * job.plan.halo)
    bands = [
        Rect(region.x, y, region.width, rows).clipped(region)
        for y in range(region.y, region.bottom, rows)
    ]
    running = [in_background(partial(_evaluate_band, job, band)) for band in bands]
    return np.concatenate([band.result() for band in running])


def _evaluate_band(job: Job, band: Rect) -> Pixels:
    padded = band.grown(job.plan.halo, job.plan.halo).clipped(job.bounds)
    pixels = job.source.read(*padded, job.level)
    return apply_chain(pixels, job.source.format, job.chain, job.level)[band.slices_in(padded)]
