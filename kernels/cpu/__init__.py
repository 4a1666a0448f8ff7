"""The `cpu` backend: NumPy and SciPy, and the reference for the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.chain.steps import Chain, Step, enabled_steps
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.filters.cover import alpha_gain, cover_of, uncovered
from tileloupe.tiles.background import core_count, in_background, result_of
from tileloupe.tiles.grid import Rect, divide_up, split_into_blocks
from tileloupe.tiles.pixels import Pixels, quantize

_MIN_BAND_ROWS = 64


def objection(chain: Chain) -> str:
    if step := next((step for step in enabled_steps(chain) if not step.filter.reference), None):
        return f"{step.filter.name} is a GPU kernel, so cpu cannot run it; use cuda or gl"
    return ""


def apply_chain(pixels: Pixels, image: Excerpt, chain: Chain) -> Pixels:
    """Filter in one piece, to unrounded float32."""
    if reason := objection(chain):
        raise FilterError(reason)
    with np.errstate(all="ignore"):
        values = pixels.astype(np.float32)
        for step in enabled_steps(chain):
            settings = step.resolved(image)
            if (changed := np.isin(image.channels, step.changed_channels(image))).any():
                with step.named_in_errors():
                    result = _result_of(step, values, image, settings)
                following = np.isin(image.channels, step.channels_following_alpha(image))
                gain = alpha_gain(values, result) if following.any() else None
                np.copyto(values, result, where=changed & np.isfinite(values))
                if gain is not None:
                    np.multiply(values, gain, out=values, where=following & np.isfinite(values))
    return values


def _result_of(step: Step, values: Pixels, image: Excerpt, settings: dict[str, Any]) -> Pixels:
    reference, most = step.filter.reference, step.filter.most_cover
    assert reference
    if not image.format.associated or most is None:
        return reference(values, image, **settings)
    cover = cover_of(values, image, most)
    straight = reference(uncovered(values, cover), replace(image, cover=cover), **settings)
    result: Pixels = straight * cover
    return result


def evaluate(job: Job, region: Rect) -> Pixels:
    """Filter the job's group of channels over one region, in a band for each core."""
    source, halo, held = job.source, job.plan.halo, job.image.format.held_channels
    reach = region.grown(halo, halo).clipped(job.bounds)
    pixels = source.read_channels(reach, job.level, held)
    if not (enabled_steps(job.chain) or job.unrounded):
        return pixels

    def filtered(band: Rect) -> Pixels:
        padded, size = band.grown(halo, halo).clipped(reach), (source.width, source.height)
        image = Excerpt(source.format, *size, job.level, region=padded, channels=held)
        values = apply_chain(pixels[padded.slices_in(reach)], image, job.chain)
        values = values[band.slices_in(padded)]
        return values if job.unrounded else quantize(values, source.format)

    # A band much thinner than its halo would mostly repeat its neighbours' work.
    rows = max(divide_up(region.height, core_count()), _MIN_BAND_ROWS, 2 * halo)
    bands = split_into_blocks(region, region.width, rows)
    running = [in_background(partial(filtered, band)) for band in bands]
    return np.concatenate([result_of(band) for band in running])


class CpuEvaluator(Evaluator):
    """The evaluator that runs each filter's NumPy reference.

    Each caller has its own. If one were shared, the window's probe would wait behind an export.
    """

    name = "cpu"
    block_size = 1024

    def __init__(self) -> None:
        self._lock = Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Let a caller's threads take turns.

        One job uses every core, so more at once would only take memory.
        """
        with self._lock:
            yield

    def evaluate_group(self, job: Job) -> Pixels:
        return evaluate(job, job.view)
