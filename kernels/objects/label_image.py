"""The objects that count, as an image of their labels."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileloupe.kernels.export.options import Options, Written
from tileloupe.kernels.export.single import export
from tileloupe.kernels.objects.runs import Runs
from tileloupe.kernels.objects.store import Labelling
from tileloupe.kernels.objects.table import Selection
from tileloupe.kernels.stages.shape import Shape
from tileloupe.tiles import geo
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.pyramid import enlarged, level_count
from tileloupe.tiles.source import Source
from tileloupe.tiles.stack import Stack
from tileloupe.tiles.writers import ExportError, format_for

_LABEL_TYPES = "uint32", "uint16"


def painted_labels(
    labelling: Labelling, numbers: NDArray[Any], region: Rect, level: int = 0
) -> NDArray[Any]:
    """`numbers[object]` for each pixel. A reduced pixel has that of its top left one."""
    runs = labelling.runs_in(enlarged(region, level), 1 << level)
    reduced = Runs(runs.y >> level, -(-runs.start >> level), -(-runs.stop >> level), runs.label)
    return reduced._replace(label=numbers[runs.label]).painted(region, numbers.dtype)


class LabelSource(Source):
    """One frame's labels, which are painted from their runs as they are read."""

    name = "labels"

    def __init__(self, selection: Selection, dtype: str) -> None:
        """Raises ExportError if a label does not fit the type."""
        if (last := selection.labels.max(initial=0)) > (most := np.iinfo(dtype).max):
            cure = "; write them to a .tif" if most < 2**16 else ""
            raise ExportError(f"the labels go up to {last}, and {dtype} ends at {most}{cure}")
        self._findings = selection.findings
        self._numbers = selection.numbers(selection.labels.astype(dtype))
        self.width, self.height = selection.shape.width, selection.shape.height
        self.levels = level_count(self.width, self.height)
        self.format = replace(PixelFormat.of_type(dtype, 1), holds_labels=True)

    def read(self, x: int, y: int, width: int, height: int, level: int = 0) -> Pixels:
        region = Rect(x, y, width, height)
        return painted_labels(self._findings.labelling, self._numbers, region, level)[..., None]


def label_type_for(path: Path) -> str:
    """Raises ExportError if its format would not keep labels."""
    kind = format_for(path)
    if dtype := next((each for each in _LABEL_TYPES if each in kind.sample_types), None):
        return dtype
    raise ExportError(f"{kind.name} cannot hold labels; end {path} in .tif, .png or .npy")


def write_labels(
    path: Path, shape: Shape, selection_at: Callable[[int], Selection], token: Token | None = None
) -> Written:
    """Ask for each frame's objects in turn, and write all or nothing. Raises TileloupeError."""
    dtype, found = label_type_for(path), shape.metadata
    notes = Metadata(
        pixel_size=found.pixel_size,
        z_step=found.z_step,
        time_step=found.time_step,
        geo_tags=geo.without_band_notes(found.geo_tags),
    )
    stack = Stack(lambda position: LabelSource(selection_at(position), dtype), notes, shape.axes)
    return export([stack], (), path, Options("cpu", overwrite=True), token)
