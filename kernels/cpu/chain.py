"""A chain that is prepared once for a job, and then filters its pieces."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt, ImageInfo
from tileloupe.kernels.chain.steps import Step, enabled_steps
from tileloupe.kernels.cpu import opencv
from tileloupe.kernels.cpu.piece import Piece
from tileloupe.kernels.cpu.routines import ROUTINES, Routine
from tileloupe.kernels.errors import FilterError
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.reference import apply_step, objection
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import Pixels, quantize

# OpenCV rounds through int32, and turns anything beyond that black.
_LARGEST_ROUNDED = 2.0**30


@dataclass(frozen=True)
class _PreparedStep:
    """A step with its values resolved, and its routine if OpenCV has one."""

    step: Step
    settings: dict[str, Any]
    routine: Routine | None
    unchanged: tuple[int, ...]
    """The places, among the held channels, of those that it leaves alone."""
    involves_cover: bool
    """Whether an associated alpha has a bearing on it."""

    @classmethod
    def of(cls, step: Step, image: ImageInfo) -> "_PreparedStep":
        changed, held = step.changed_channels(image), image.format.held_channels
        routine = ROUTINES.get(step.filter)
        is_on_straight = bool(image.format.associated) and step.filter.most_cover is not None
        return cls(
            step,
            step.resolved(image),
            routine if routine and opencv.library() else None,
            tuple(place for place, channel in enumerate(held) if channel not in changed),
            is_on_straight or bool(step.channels_following_alpha(image)),
        )

    def apply(self, piece: Piece) -> Pixels:
        """The result, in an array of its own."""
        if self.involves_cover:
            values = piece.samples.astype(np.float32)
            apply_step(self.step, values, piece.image, self.settings, self._on_floats)
            return values
        with self.step.named_in_errors():
            result = self._result(piece)
        if result.dtype != piece.samples.dtype:
            result = result.astype(np.float32, copy=False)
        if np.may_share_memory(result, piece.samples):
            result = result.copy()
        for place in self.unchanged:
            result[..., place] = piece.samples[..., place]
        if piece.gaps is not None:
            np.copyto(result, piece.samples, where=piece.gaps)
        return result

    def _result(self, piece: Piece) -> Pixels:
        if self.routine:
            return self.routine(piece, **self.settings)
        assert self.step.filter.reference
        return self.step.filter.reference(piece.floats, piece.image, **self.settings)

    def _on_floats(self, values: Pixels, image: Excerpt, **_settings: object) -> Pixels:
        return self._result(Piece(values, image))


class PreparedChain:
    """A job's chain, resolved for its image. Several threads may apply it at once."""

    def __init__(self, job: Job) -> None:
        """Raises FilterError for a chain that needs a GPU."""
        if reason := objection(job.chain):
            raise FilterError(reason)
        self._job, self._held = job, job.image.format.held_channels
        steps = (_PreparedStep.of(step, job.image) for step in enabled_steps(job.chain))
        self._steps = [step for step in steps if len(step.unchanged) < len(self._held)]
        self._uses_opencv = any(step.routine for step in self._steps)
        self.is_all_on_opencv = all(step.routine for step in self._steps)
        self._unchanged = [
            place
            for place, channel in enumerate(self._held)
            if all(
                place in each.unchanged
                and channel not in each.step.channels_following_alpha(job.image)
                for each in self._steps
            )
        ]

    def excerpt(self, region: Rect) -> Excerpt:
        job, source = self._job, self._job.source
        size = source.width, source.height
        return Excerpt(source.format, *size, job.level, region=region, channels=self._held)

    def apply(
        self, pixels: Pixels, image: Excerpt, part: tuple[slice, slice], output: Pixels
    ) -> None:
        """Filter the pixels of an excerpt, and write that part of the result to `output`."""
        job, layout = self._job, image.format
        is_exact = pixels.dtype in opencv.SAMPLE_TYPES
        with np.errstate(all="ignore"):
            values = pixels if is_exact else pixels.astype(np.float32)
            for step in self._steps:
                may_round = step is self._steps[-1] and not job.unrounded
                values = step.apply(Piece(_packed(values), image, may_round))
            if job.unrounded or values.dtype == layout.dtype:
                output[...] = values[part]
                return
            is_narrow = output.dtype in opencv.SAMPLE_TYPES and opencv.is_packed(output)
            if self._uses_opencv and is_narrow and values.max() < _LARGEST_ROUNDED:
                _round_into(_packed(values[part]), output)
            else:
                output[...] = quantize(values[part], layout)
        if not is_exact:  # float32 might have rounded them.
            for place in self._unchanged:
                output[..., place] = pixels[part][..., place]


def _packed(pixels: Pixels) -> Pixels:
    return pixels if opencv.is_packed(pixels) else pixels.copy()


def _round_into(values: Pixels, output: Pixels) -> None:
    """Round ties to even and clamp, in one pass. OpenCV's convertTo is not offered to Python."""
    cv2, rows = opencv.library(), values.reshape(len(values), -1)
    depth = {"B": cv2.CV_8U, "H": cv2.CV_16U, "h": cv2.CV_16S}[output.dtype.char]
    cv2.addWeighted(rows, 1, rows, 0, 0, output.reshape(rows.shape), depth)
