"""NumPy's own files, with channels last."""

from collections.abc import Sequence
from pathlib import Path

from numpy.lib import format as npy_format

from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.npy import ends_in_channels
from tileloupe.tiles.writers.base import RowWriter, Target


def shape_of(target: Target) -> tuple[int, ...]:
    """One channel gets an axis only where the width would otherwise be taken for channels."""
    shape = (*(axis.size for axis in target.axes), target.height, target.width)
    channels = target.format.channels
    return (*shape, channels) if channels > 1 or ends_in_channels(shape) else shape


class NpyWriter(RowWriter):
    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        self._file = path.open("wb")
        header = {
            "descr": target.format.dtype.str,
            "fortran_order": False,
            "shape": shape_of(target),
        }
        npy_format.write_array_header_1_0(self._file, header)

    def write_rows(self, top: int, rows: Pixels) -> None:
        self._file.write(rows.data)

    def finish(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()
