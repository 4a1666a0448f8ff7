"""JPEG, band by band through Pillow. OpenImageIO's writer ends the process on a full disk.

Restart markers make each row of blocks independent, so the bands' scans join into one.
"""

import struct
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.exif import portable_exif
from tileloupe.tiles.writers.base import RowWriter, Target

QUALITY = 95
_START_OF_FRAME, _START_OF_SCAN = 0xC0, 0xDA
# The markers count from 0 to 7, and a band is a multiple of eight rows of blocks.
_LAST_RESTART, _END_OF_IMAGE = b"\xff\xd7", b"\xff\xd9"
_DENSITY, _ASPECT_SCALE = slice(14, 18), 1000
_LONGEST_SEGMENT = 65_000
_EXIF_TEXTS = {"Title": 269, "Description": 270, "Author": 315, "Copyright": 33432}


class JpegWriter(RowWriter):
    @staticmethod
    def kept(targets: Sequence[Target], name: str) -> list[Metadata]:
        (target,) = targets
        found = target.metadata
        texts = tuple(each for each in found.texts if each[0] in (*_EXIF_TEXTS, "Comment"))
        kept = Metadata(
            icc_profile=target.plain_profile,
            dpi=found.dpi if found.dpi and all(1 <= each < 2**16 for each in found.dpi) else None,
            pixel_aspect=found.pixel_aspect if 1 / 64 < (found.pixel_aspect or 0) < 64 else None,
            xmp=found.xmp if len(found.xmp or b"") <= _LONGEST_SEGMENT else None,
        )
        size = len(found.exif or b"") + sum(4 * len(text) for _, text in texts)
        return [replace(kept, exif=found.exif, texts=texts) if size <= _LONGEST_SEGMENT else kept]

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
            **({} if top else _notes(target.metadata)),
        )
        content, position, kind = band.getbuffer(), 2, 0
        if aspect := target.metadata.pixel_aspect:
            content[_DENSITY] = struct.pack(">2H", _ASPECT_SCALE, round(_ASPECT_SCALE * aspect))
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


def _notes(found: Metadata) -> dict[str, Any]:
    texts = {keyword: text.encode(errors="surrogateescape") for keyword, text in found.texts}
    notes = {
        "icc_profile": found.icc_profile,
        "xmp": found.xmp,
        "comment": texts.pop("Comment", b""),
    }
    exif = found.exif
    if texts:
        tags = Image.Exif()
        tags.load(exif or b"")
        tags.update({_EXIF_TEXTS[keyword]: text for keyword, text in texts.items()})
        exif, _ = portable_exif(tags)
    return notes | {"exif": b"Exif\0\0" + exif if exif else b"", "dpi": found.dpi or (0, 0)}
