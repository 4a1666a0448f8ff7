"""NumPy's own files, with channels last."""

from collections.abc import Sequence
from pathlib import Path

from numpy.lib import format as npy_format

from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.writers.base import RowWriter, Target


class NpyWriter(RowWriter):
    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        channels = [target.format.channels] if target.format.channels > 1 else []
        shape = (*(axis.size for axis in target.axes), target.height, target.width, *channels)
        self._file = path.open("wb")
        header = {"descr": target.format.dtype.str, "fortran_order": False, "shape": shape}
        npy_format.write_array_header_1_0(self._file, header)

    def write_rows(self, top: int, rows: Pixels) -> None:
        self._file.write(rows.data)

    def finish(self) -> None:
        self._file.flush()

    def close(self) -> None:
        self._file.close()
