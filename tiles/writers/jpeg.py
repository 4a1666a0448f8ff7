"""JPEG, band by band through Pillow. OpenImageIO's writer ends the process on a full disk.

Restart markers make each row of blocks independent, so the bands' scans join into one.
"""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image

from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.writers.base import RowWriter, Target

QUALITY = 95
_START_OF_FRAME, _START_OF_SCAN = 0xC0, 0xDA
# The markers count from 0 to 7, and a band is a multiple of eight rows of blocks.
_LAST_RESTART, _END_OF_IMAGE = b"\xff\xd7", b"\xff\xd9"


class JpegWriter(RowWriter):
    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        self._file = path.open("wb")

    def write_rows(self, top: int, rows: Pixels) -> None:
        (target,), band = self.targets, BytesIO()
        Image.fromarray(rows[..., 0] if rows.shape[2] == 1 else rows).save(
            band,
            "jpeg",
            quality=QUALITY,
            subsampling="4:4:4",
            restart_marker_rows=1,
            icc_profile=None if top else target.metadata.icc_profile,
        )
        content, position, kind = band.getbuffer(), 2, 0
        while kind != _START_OF_SCAN:
            kind = content[position + 1]
            if kind == _START_OF_FRAME:
                content[position + 5 : position + 7] = target.height.to_bytes(2)
            position += 2 + int.from_bytes(content[position + 2 : position + 4])
        self._file.write(_LAST_RESTART if top else content[:position])
        self._file.write(content[position : -len(_END_OF_IMAGE)])

    def finish(self) -> None:
        self._file.write(_END_OF_IMAGE)
        self._file.flush()

    def close(self) -> None:
        self._file.close()
