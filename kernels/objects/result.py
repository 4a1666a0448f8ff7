"""What `tileloupe.objects` returns."""

import importlib
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tileloupe.kernels.arrays.recycling import recycled_empty
from tileloupe.kernels.cuda import exchange
from tileloupe.kernels.objects.label_image import painted_labels, write_labels
from tileloupe.kernels.objects.store import Labelling
from tileloupe.kernels.objects.table import Selection, Table, summary_of
from tileloupe.kernels.stages.shape import Shape
from tileloupe.tiles.grid import Rect

_PIXELS_AT_ONCE = 2**22


class LazyLabels:
    """A label image that takes little memory until it is sliced, as an array is."""

    def __init__(self, frames: Sequence[Selection], shape: Shape) -> None:
        self._frames, self._shape = frames, shape
        self.shape = (*(axis.size for axis in shape.axes), shape.height, shape.width)
        self.ndim = len(self.shape)
        is_wide = any(each.labels.max(initial=0) >= 2**31 for each in frames)
        self.dtype: np.dtype[Any] = np.dtype(np.int64 if is_wide else np.int32)

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        gap = next((at for at, each in enumerate(keys) if each is ...), len(keys))
        keys[gap : gap + 1] = [slice(None)] * (self.ndim - len(keys) + (gap < len(keys)))
        if len(keys) > self.ndim or not all(isinstance(k, slice | int | np.integer) for k in keys):
            raise IndexError(f"these labels take up to {self.ndim} slices or whole numbers")
        places = np.arange(len(self._frames)).reshape(self.shape[:-2])[tuple(keys[:-2])]
        rows, columns = (
            np.arange(side)[k] for side, k in zip(self.shape[-2:], keys[-2:], strict=True)
        )
        out = recycled_empty((places.size, rows.size, columns.size), self.dtype)
        for target, place in zip(out, places.flat if out.size else (), strict=False):
            self._fill(target, self._frames[place], rows.ravel(), columns.ravel())
        return out.reshape(places.shape + rows.shape + columns.shape)[()]

    def _fill(
        self, out: NDArray[Any], frame: Selection, rows: NDArray[Any], columns: NDArray[Any]
    ) -> None:
        numbers, pixels = frame.numbers(frame.labels.astype(self.dtype)), frame.findings.pixels
        is_whole = out.shape == self.shape[-2:] and not (rows[0] or columns[0])
        if is_whole and not isinstance(pixels, Labelling):
            pixels.paint_on_host(numbers, out)
            return
        left, width = int(columns.min()), int(np.ptp(columns)) + 1
        step = int(columns[1] - columns[0]) if len(columns) > 1 else 1
        # In bands, so that a slice with a long step takes no more memory than its result.
        bands = rows // max(_PIXELS_AT_ONCE // width, 1)
        for places in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(bands)) + 1):
            own = rows[places]
            band = Rect(left, int(own.min()), width, int(np.ptp(own)) + 1)
            labels = painted_labels(frame.findings.labelling, numbers, band)
            out[places[0] : places[-1] + 1] = labels[own - band.y, ::step]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write them to a .tif, .png or .npy, replacing any file there. Raises TileloupeError."""
        shape = self._shape
        shape = replace(shape, metadata=replace(shape.metadata, pixel_size=self._frames[0].pixel))
        write_labels(Path(path), shape, self._frames.__getitem__)

    def __repr__(self) -> str:
        return f"<LazyLabels {'x'.join(map(str, self.shape))} {self.dtype}>"


class Objects:
    """The objects of an image: their count, their table, a summary and their labels."""

    def __init__(
        self,
        frames: Sequence[Selection],
        positions: range,
        is_whole_stack: bool,
        array: Any,
        ordinal: int | None,
    ) -> None:
        """`array` is the caller's, if they were not found in a file, and `ordinal` its GPU."""
        self._frames, self._positions = frames, positions
        self._array, self._ordinal = array, ordinal
        self._shape = frames[0].shape if is_whole_stack else replace(frames[0].shape, axes=())
        self.count: int = sum(each.count for each in frames)

    @cached_property
    def table(self) -> Table:
        """A NumPy array for each column, as `pandas.DataFrame` takes them."""
        tables = [each.table() for each in self._frames]
        if not self._frames[0].shape.axes:
            return tables[0]
        frames = np.repeat(self._positions, [each.count for each in self._frames])
        return {"frame": frames} | {n: np.concatenate([t[n] for t in tables]) for n in tables[0]}

    @property
    def summary(self) -> dict[str, float]:
        """The count, the areas, the area fraction and the density, over all frames."""
        return summary_of(self._frames)

    @cached_property
    def labels(self) -> Any:
        """Each pixel's label, or 0: an array of the input's library, or `LazyLabels` for a file."""
        lazy = LazyLabels(self._frames, self._shape)
        if self._array is None:
            return lazy
        if self._ordinal is not None:
            from tileloupe.kernels.cuda.objects.painting import labels_like

            return labels_like(self._array, self._ordinal, self._frames, lazy.shape, lazy.dtype)
        if exchange.library_of(self._array) == "torch":
            return importlib.import_module("torch").from_numpy(lazy[...])
        return lazy[...]

    def __repr__(self) -> str:
        return f"<Objects count={self.count}>"
