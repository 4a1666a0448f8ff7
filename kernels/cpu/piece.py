"""A filter's input, as the OpenCV routines take it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from tileloupe.kernels.chain.image_info import Excerpt
from tileloupe.kernels.evaluate.precision import is_wide
from tileloupe.tiles.missing import Gaps
from tileloupe.tiles.pixels import Pixels

# Below this, no sum over a window comes near the end of float32.
_MODERATE = 1e30
T = TypeVar("T")


class _Cached(Generic[T]):
    """A `cached_property` with no lock.

    Python 3.11's has one for all instances. Workers would take turns, and a fork could inherit it.
    """

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, piece: object, _owner: object = None) -> T:
        vars(piece)[self._compute.__name__] = value = self._compute(piece)
        return value


@dataclass
class Piece:
    """The samples of a part of an image, with its halo, and what is known of them."""

    samples: Pixels
    """In the image's own type for as long as that holds them exactly, and then float32."""
    image: Excerpt
    may_round: bool = False
    """Whether nothing follows but rounding, so that a routine may give the image's own type."""

    @_Cached
    def floats(self) -> Pixels:
        return self.samples.astype(np.float32, copy=False)

    @_Cached
    def is_ordinary(self) -> bool:
        """Whether every sample is present and of moderate size."""
        return self.samples.dtype.kind != "f" or _is_moderate(self.samples)

    @_Cached
    def gaps(self) -> Gaps | None:
        """True for each missing sample, if there is any."""
        if self.is_ordinary:
            return None
        missing = ~np.isfinite(self.samples)
        return missing if missing.any() else None

    @_Cached
    def known(self) -> Pixels:
        """The samples, with 0 for missing ones."""
        return self.samples if self.gaps is None else np.where(self.gaps, 0, self.samples)

    @_Cached
    def sum_type(self) -> type[np.floating]:
        """float32, unless its sums would overflow or lose what a wide type's samples differ by."""
        layout = self.image.format
        is_at_risk = is_wide(layout) or layout.stands_for_integers
        if is_at_risk or not (self.is_ordinary or _is_moderate(self.known)):
            return np.float64
        return np.float32

    @_Cached
    def is_weighted(self) -> bool:
        """Whether an average must weight colour by alpha. An even alpha above 0 cancels out."""
        if not self.image.format.has_straight_alpha:
            return False
        alpha = self.samples[..., -1]
        first = alpha[0, 0]
        # Most pieces with varying alpha show it on their first row.
        is_even = (alpha[0] == first).all() and (alpha == first).all()
        return not (is_even and first > self.image.black)


def _is_moderate(samples: Pixels) -> bool:
    """False for NaN too."""
    return bool(samples.max() < _MODERATE and samples.min() > -_MODERATE)
