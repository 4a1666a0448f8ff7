"""What a call asks for, apart from the pixels: which axis is which, the format and the chain."""

import math
import warnings
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.chain.declaration import Scope
from tileloupe.kernels.chain.parameters.common import CHANNELS
from tileloupe.kernels.chain.steps import Chain, enabled_steps, side_files
from tileloupe.kernels.chain.user_kernel import UserFilter
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.measurements import Measurements
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.readers.arrays import named_axes, names_rows_and_columns
from tileloupe.tiles.source import EmptySource, check_shape

_SPELLINGS = str.maketrans("HW", "YX")
_SUSPICIOUS_CHANNELS = 16


class ArrayOptions(NamedTuple):
    """What the caller has said of an array, beyond its shape and type."""

    axes: str | None
    alpha: bool | None
    white: float | None


@dataclass(frozen=True, eq=False)
class ArrayRequest:
    """A chain for arrays of one shape and type.

    Such an array is viewed with at least four axes: the stack's, and then rows, columns and
    channels. An axis that it lacks has length 1.
    """

    job: Job
    """For one frame, on a source with no pixels."""
    order: tuple[int, ...]
    """The array's axis for each of the view's. Those that it lacks come after its own."""
    stack: tuple[int, ...]
    """The lengths of the stack's axes, with the longest last."""
    is_measured: bool
    """Whether each frame must be read before its chain is known, or known to be precise enough."""
    warning: str
    by_channel: "ArrayRequest | None"
    """The same work with each channel as a grey frame, if that takes far fewer CUDA launches."""

    def view(self, array: NDArray[Any]) -> NDArray[Any]:
        return array[(..., *[None] * (len(self.order) - array.ndim))].transpose(self.order)

    def steps(self, own_steps: tuple[int, ...]) -> tuple[int, ...]:
        """The view's steps, from the array's."""
        return tuple(map((*own_steps, 0, 0).__getitem__, self.order))

    def check_is_one_frame(self) -> None:
        if (frames := math.prod(self.stack)) > 1:
            raise ImageError(f"levels are frozen on one frame, and these are {frames}; pick one")

    def warn(self) -> None:
        if self.warning:
            warnings.warn(self.warning, stacklevel=4)


@lru_cache(maxsize=32)
def request_for(
    chain: Chain, shape: tuple[int, ...], dtype: np.dtype[Any], options: ArrayOptions
) -> ArrayRequest:
    """Raises ImageError."""
    order = order_of(shape, options.axes)
    stack_axes = sorted(order[:-3], key=(*shape, 1).__getitem__)
    order = *stack_axes, *order[-3:]
    *stack, height, width, channels = ((*shape, 1, 1)[axis] for axis in order)
    source = EmptySource(width, height, format_of(dtype, channels, options))
    letters, warning = (options.axes or "").upper(), warning_about(shape, options)
    is_measured = Measurements(source).are_needed_by(chain)
    job, by_channel = Job.whole(source, chain), None
    if (
        _has_planes(options)
        and channels > LANES
        and not is_measured
        and _treats_channels_alike(job)
    ):
        as_frames = options._replace(axes=letters.replace("C", "Q"))
        by_channel = request_for(chain, shape, dtype, as_frames)
    return ArrayRequest(job, order, tuple(stack), is_measured, warning, by_channel)


def _has_planes(options: ArrayOptions) -> bool:
    letters = (options.axes or "").upper()
    return "C" in letters[:-1] and "S" not in letters


def format_of(dtype: np.dtype[Any], channels: int, options: ArrayOptions) -> PixelFormat:
    # Four planes of a microscope's are four stains, and no RGBA.
    alpha = False if _has_planes(options) and options.alpha is None else options.alpha
    layout = PixelFormat.of_type(dtype.newbyteorder("="), channels, alpha)
    return _with_white(layout, options.white)


def warning_about(shape: tuple[int, ...], options: ArrayOptions) -> str:
    is_unnamed = options.axes is None and len(shape) == 3
    if not (is_unnamed and shape[0] <= LANES and shape[2] > _SUSPICIOUS_CHANNELS):
        return ""
    cure = 'if its channels come first, pass axes="CYX", or move them as by permute(1, 2, 0)'
    return f"{shape} is taken as (height, width, channels); {cure}"


def _treats_channels_alike(job: Job) -> bool:
    """Whether each channel comes out as it would as a grey image."""
    if job.source.format.has_alpha or side_files(job.chain):
        return False
    return all(
        step.filter.scope is not Scope.RGB
        and not isinstance(step.filter, UserFilter)
        and step.settings[CHANNELS] is None
        for step in enabled_steps(job.chain)
    )


@lru_cache(maxsize=32)
def measured_job(request: ArrayRequest, chain: Chain) -> Job:
    """The same job for the same measurements, so that its run is found again."""
    return replace(request.job, chain=chain)


def letters_of(axes: str) -> str:
    """With Y for the rows, X for the columns and C for a pixel's channels, however it is spelt."""
    letters = axes.upper().translate(_SPELLINGS)
    if "S" in letters:  # tifffile's letter for the samples of a pixel, such as red, green and blue.
        letters = letters.replace("C", "Q").replace("S", "C")
    return letters


def order_of(shape: tuple[int, ...], axes: str | None) -> tuple[int, ...]:
    """The stack's axes, and then the rows, the columns and the channels."""
    if axes is None:
        if len(shape) > 3:
            raise ImageError(f'{shape} is no single image; name its axes, as in axes="TCYX"')
        check_shape(shape)
        axes = "YXC"[: len(shape)]
    letters = letters_of(axes)
    if len(letters) != len(shape) or not letters.isalpha():
        raise ImageError(f"axes={axes!r} does not suit {shape}; it takes one letter for each axis")
    if letters.count("Y") != 1 or letters.count("X") != 1 or letters.count("C") > 1:
        raise ImageError(f"axes={axes!r} needs Y (or H) and X (or W) once, and C or S at most once")
    if 0 in shape:
        raise ImageError(f"an array may have no side of 0; this one is {shape}")
    lacking = iter(range(len(shape), len(shape) + 2))
    stack = [axis for axis, letter in enumerate(letters) if letter not in "YXC"] or [next(lacking)]
    channel = letters.index("C") if "C" in letters else next(lacking)
    return *stack, letters.index("Y"), letters.index("X"), channel


def _with_white(layout: PixelFormat, white: float | None) -> PixelFormat:
    if white is None:
        return layout
    highest = np.finfo(np.float32).max if layout.is_float else np.iinfo(layout.dtype).max
    if not (math.isfinite(white) and layout.black < white <= highest):
        raise ImageError(f"white must be above {layout.black:g} and fit {layout.dtype}")
    return replace(layout, white=white)


def check_output(
    shape: tuple[int, ...], dtype: np.dtype[Any], output: Any, steps: tuple[int, ...]
) -> None:
    """Refuse an `out` that does not suit an array of this shape and type."""
    if (output.shape, output.dtype) != (shape, dtype):
        raise ImageError(f"out must be {dtype} of shape {shape}, not {output.dtype} {output.shape}")
    for length, step in zip(shape, steps, strict=True):
        if length > 1 and not step:
            raise ImageError("out repeats its samples along an axis; pass an array of its own")


def axes_named_by(array: Any) -> str | None:
    """An xarray's axes, where it names its rows and columns and they are not as usual."""
    if len(names := getattr(array, "dims", ())) < 3 or not names_rows_and_columns(names):
        return None
    letters = named_axes(names, array.shape)
    return None if letters[:2] == "YX" and len(letters) == 3 and letters[2] in "IS" else letters
