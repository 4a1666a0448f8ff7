"""The arithmetic that stages ask of a backend, on blocks in that backend's own memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.evaluate.evaluator import Evaluator
from tileloupe.kernels.evaluate.job import Job
from tileloupe.tiles.affine import Affine
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.source import Source

Block: TypeAlias = Any
"""Samples shaped (frames, rows, columns, channels): a NumPy array, or a DeviceBlock. Both have a
shape, a type, `swapaxes` and slices."""

FRACTION_BITS = 24
"""A position between pixels is rounded to this many bits, so all backends take the same taps."""
LEAST_COVER = 0.25
"""If negative weights cancel all but this share of alpha, unweighted colour makes up the rest."""


class Blend(Enum):
    """How a resampling joins its taps."""

    PICK = auto()
    """There is one tap, which is copied bit for bit."""
    WEIGH = auto()
    """A missing tap makes the result missing."""
    AVERAGE = auto()
    """Missing taps are left out."""


@dataclass(frozen=True, eq=False)
class Taps:
    """What each row or each column of a result reads. Both arrays are shaped (results, taps)."""

    indices: NDArray[np.int32]
    weights: NDArray[np.float64]


class Warp(NamedTuple):
    """Bilinear sampling at mapped positions."""

    back: Affine
    """From a pixel's indices in the result's image to its position in the input's, where whole
    numbers are the pixels' centres."""
    given: Rect
    wanted: Rect
    outside: tuple[float, float] | None
    """The colour and the alpha beyond the given region. With None, its edge repeats."""


class Mix(NamedTuple):
    """Each channel of a result as a weighted sum of up to three channels."""

    weights: tuple[tuple[float, ...], ...]
    offset: float = 0
    density_range: tuple[float, float, float] | None = None
    """Black, white, and the least share of white. With these, optical densities are summed."""


def real_type(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The floats in which samples of these types are computed."""
    return np.result_type(np.float32, *[np.result_type(each, np.float32) for each in dtypes])


class Operations(ABC):
    """One backend's operations, for one thread at a time.

    Each writes into a block `out`, of any type. Integers are rounded (ties to even) and clamped
    there, and a missing sample becomes the least.
    """

    is_on_gpu: ClassVar[bool] = False
    most_samples: ClassVar[int]
    """How large a block should be at most."""

    @property
    @abstractmethod
    def evaluator(self) -> Evaluator:
        """One of its own, so that a read from within another's job never waits for that job."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """All calls but `release` go inside this block."""
        yield

    def release(self) -> None:
        """Free all that is kept to make later calls quick. They can still be made."""
        if "evaluator" in vars(self):  # It is made on first use.
            self.evaluator.release()

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Block: ...

    @abstractmethod
    def from_host(self, samples: NDArray[Any]) -> Block: ...

    @abstractmethod
    def to_host(self, block: Block) -> NDArray[Any]: ...

    @abstractmethod
    def fill_host(self, out: NDArray[Any], fill: Callable[[Block], None]) -> None:
        """Have `fill` write a block, which ends up in this host array."""

    def kept(self, key: Hashable, make: Callable[[], Block]) -> Block:
        """A block that is worth keeping for later calls, if it is slow to bring here."""
        return make()

    def in_place(self, source: Source) -> Block | None:
        """The whole frame, if it lies in this backend's memory already."""
        return None

    def as_source(self, frame: Block, layout: PixelFormat) -> Source | None:
        """The frame for the evaluator to measure, if that saves bringing it to the host."""
        return None

    @abstractmethod
    def copy(self, given: Block, out: Block, whole: np.dtype[Any] | None = None) -> None:
        """`given` may be one frame for all. With `whole`, floats in `out` are rounded and clamped
        as for that type of integer, but stay missing."""

    @abstractmethod
    def filter(self, job: Job, given: Block, region: Rect, out: Block) -> None:
        """Compute the job's view from all channels of a region. `out` has the job's group of
        channels, as float32 if the job is unrounded, and else in the source's type."""

    @abstractmethod
    def resample(
        self, given: Block, taps: tuple[Taps, Taps], blend: Blend, layout: PixelFormat, out: Block
    ) -> None:
        """`taps` are for the rows and for the columns. Colour is weighted by straight alpha."""

    @abstractmethod
    def warp(self, given: Block, warp: Warp, layout: PixelFormat, out: Block) -> None:
        """Colour is weighted by straight alpha, and a missing tap makes the result missing."""

    @abstractmethod
    def reduce(self, method: str, blocks: Iterable[Block], frames: int, out: Block) -> None:
        """Reduce that many frames to one, without their missing samples. They may come in
        several blocks, except for a median."""

    @abstractmethod
    def combine(self, operation: str, first: Block, second: Block, out: Block) -> None:
        """`second` may have one frame or one channel for all."""

    @abstractmethod
    def mix(self, given: Block, mix: Mix, out: Block) -> None: ...

    @abstractmethod
    def call(self, function: Callable[[Any], Any], library: str, frame: Block) -> Block:
        """Give a function a float32 copy of one frame, as an array of the named library."""
