"""The reference that every backend is held against: each filter's NumPy and SciPy function."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.chain.steps import Chain, Step, enabled_steps
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.filters.cover import alpha_gain, cover_of, uncovered
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels, quantize


def objection(chain: Chain) -> str:
    """Why the chain cannot run on the host, or nothing if it can."""
    for declared in (step.filter for step in enabled_steps(chain)):
        if not (declared.reference or declared.is_boundary):
            return f"{declared.name} is a GPU kernel, so cpu cannot run it; use cuda or gl"
    return ""


def apply_chain(pixels: Pixels, image: Excerpt, chain: Chain) -> Pixels:
    """Filter in one piece, to unrounded float32."""
    if reason := objection(chain):
        raise FilterError(reason)
    with np.errstate(all="ignore"):
        values = pixels.astype(np.float32)
        for step in enabled_steps(chain):
            assert step.filter.reference
            apply_step(step, values, image, step.resolved(image), step.filter.reference)
    return values


def apply_step(
    step: Step,
    values: Pixels,
    image: Excerpt,
    settings: dict[str, Any],
    function: Callable[..., Pixels],
) -> None:
    """Filter float32 in place, by the rules on channels, missing samples and associated alpha."""
    changed = np.isin(image.channels, step.changed_channels(image))
    if not changed.any():
        return
    with step.named_in_errors():
        if not image.format.associated or step.filter.most_cover is None:
            result = function(values, image, **settings)
        else:
            cover = cover_of(values, image, step.filter.most_cover)
            straight = uncovered(values, cover)
            result = function(straight, replace(image, cover=cover), **settings) * cover
    following = np.isin(image.channels, step.channels_following_alpha(image))
    gain = alpha_gain(values, result) if following.any() else None
    np.copyto(values, result, where=changed & np.isfinite(values))
    if gain is not None:
        np.multiply(values, gain, out=values, where=following & np.isfinite(values))


def evaluate(job: Job, region: Rect) -> Pixels:
    """Filter the job's group of channels over one region, in one piece."""
    source, reach, held = job.source, job.reach_of(region), job.image.format.held_channels
    pixels = source.read_channels(reach, job.level, held)
    if not (enabled_steps(job.chain) or job.unrounded):
        return pixels
    size = source.width, source.height
    image = Excerpt(source.format, *size, job.level, region=reach, channels=held)
    values = apply_chain(pixels, image, job.chain)[region.slices_in(reach)]
    return values if job.unrounded else quantize(values, source.format)


class ReferenceEvaluator(Evaluator):
    """The reference as an evaluator, for checking what whole-image filters measure."""

    name = "reference"
    block_size = 1024

    def evaluate_group(self, job: Job) -> Pixels:
        return evaluate(job, job.view)
