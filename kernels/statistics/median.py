"""The exact median of any number of samples, in bounded memory."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.pixels import Pixels

_MOST_KEPT = 2**20
_DIGIT_BITS = 16

_Keys = NDArray[np.unsignedinteger[Any]]
"""Unsigned integers in the same order as the samples that they stand for."""


class _Bucket:
    """The keys that begin with the same bits. Of many, it keeps only counts of the next digit."""

    def __init__(self, prefix: int, open_bits: int) -> None:
        self._prefix, self._open_bits = prefix, open_bits
        self._digit_bits = min(open_bits, _DIGIT_BITS)
        self._kept: list[_Keys] = []
        self._counts: NDArray[np.int64] | None = None
        self.size = 0

    def add(self, keys: _Keys) -> None:
        if self._open_bits < 8 * keys.itemsize:
            keys = keys[keys >> self._open_bits == self._prefix]
        self.size += keys.size
        self._kept.append(keys)
        if self.size > _MOST_KEPT:
            bins, shift = 2**self._digit_bits, self._open_bits - self._digit_bits
            if self._counts is None:
                self._counts = np.zeros(bins, np.int64)
            while self._kept:
                digits = (self._kept.pop() >> shift) & (bins - 1)
                self._counts += np.bincount(digits.astype(np.intp), minlength=bins)

    def narrowed(self, rank: int) -> tuple[int, int, int]:
        """Where the key of that rank is: its known bits, how many are open, and its rank there."""
        if self._counts is None:
            return int(np.partition(np.concatenate(self._kept), rank)[rank]), 0, 0
        up_to = self._counts.cumsum()
        digit = int(np.searchsorted(up_to, rank, side="right"))
        below = int(up_to[digit] - self._counts[digit])
        prefix = self._prefix << self._digit_bits | digit
        return prefix, self._open_bits - self._digit_bits, rank - below


class MedianSearch:
    """A search in passes. Add every sample and end the pass, until it `is_done`.

    A million samples take one pass. More take at most one for each 16 bits of their type.
    """

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype, self._bits = dtype.newbyteorder("="), 8 * dtype.itemsize
        self._buckets = {(0, self._bits): _Bucket(0, self._bits)}
        self._middles: list[tuple[int, int, int]] = []
        """The lower and the upper middle sample, each as `_Bucket.narrowed` gives it."""

    @property
    def is_done(self) -> bool:
        return not self._buckets

    @property
    def median(self) -> float | None:
        """The mean of the two middle samples of an even number. None if there were no samples."""
        if not self._middles:
            return None
        low, high = (self._sample_of(key) for key, _, _ in self._middles)
        return low if low == high else low / 2 + high / 2

    def add(self, samples: Pixels) -> None:
        for bucket in self._buckets.values():
            bucket.add(self._keys_of(samples))

    def end_pass(self) -> None:
        if (everything := self._buckets.get((0, self._bits))) and (count := everything.size):
            self._middles = [(0, self._bits, rank) for rank in ((count - 1) // 2, count // 2)]
        self._middles = [
            self._buckets[prefix, bits].narrowed(rank) if bits else (prefix, 0, 0)
            for prefix, bits, rank in self._middles
        ]
        self._buckets = {
            (prefix, bits): _Bucket(prefix, bits) for prefix, bits, _ in self._middles if bits
        }

    def _keys_of(self, samples: Pixels) -> _Keys:
        bits: _Keys = samples.astype(self._dtype).ravel().view(f"u{self._dtype.itemsize}")
        sign = 1 << self._bits - 1
        if self._dtype.kind == "f":
            return np.where(bits >= sign, ~bits, bits | sign)
        return bits ^ bits.dtype.type(sign) if self._dtype.kind == "i" else bits

    def _sample_of(self, key: int) -> float:
        sign = 1 << self._bits - 1
        if self._dtype.kind == "f" and key < sign:
            key ^= 2 * sign - 1
        elif self._dtype.kind in "fi":
            key ^= sign
        sample: float = np.array(key, f"u{self._dtype.itemsize}").view(self._dtype).item()
        return sample
