"""Which container a video is in, whether it is whole, and handing its bytes to FFmpeg."""

import re
from typing import TYPE_CHECKING

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.boxes import boxes_of
from tileloupe.tiles.readers.raw import CUT_OFF, ByteStream, FileBytes

if TYPE_CHECKING:
    from av.container import InputContainer

MP4, MATROSKA, AVI, TRANSPORT_STREAM = "mov", "matroska", "avi", "mpegts"
_SIGNATURES = {
    MP4: rb"....(ftyp|moov|mdat|wide)",
    MATROSKA: rb"\x1aE\xdf\xa3",
    AVI: rb"RIFF....AVI ",
    TRANSPORT_STREAM: rb"(G.{187}){3}|(....G.{187}){3}",
    "mpeg": rb"\0\0\x01\xba",
    "mpegvideo": rb"\0\0\x01\xb3",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
}
"""By FFmpeg's names. Left to choose, it would also follow playlists to other files and hosts."""
_SEGMENT = b"\x18\x53\x80\x67"
_ASF_FILE_SIZE = re.compile(rb"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11.{32}(.{8})", re.DOTALL)
_BUFFER_BYTES = 2**18


def container_of(start: bytes) -> str | None:
    return next((n for n, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)


def refuse_cut_off(file: FileBytes, container: str, start: bytes) -> None:
    """FFmpeg would take what is left for a shorter video."""
    stated = 0
    if container == MP4 and all(box.kind != b"moov" for box in boxes_of(file)):
        raise ImageError("it has no index: it is cut off, or its recording was never finished")
    if container == MATROSKA and (at := start.find(_SEGMENT)) >= 0:
        stated = _end_of_element(start, at + len(_SEGMENT))
    elif container == AVI:  # A large one has several parts.
        while stated + 8 <= file.size and (header := file.read(stated, 8))[:4] == b"RIFF":
            stated += 8 + int.from_bytes(header[4:], "little")
    elif container == TRANSPORT_STREAM:
        stated = file.size + -file.size % (188 if start[0:565:188] == b"GGGG" else 192)
    elif container == "asf" and (found := _ASF_FILE_SIZE.search(start)):
        stated = int.from_bytes(found[1], "little")
    if stated > file.size:
        raise ImageError(CUT_OFF)


def _end_of_element(content: bytes, at: int) -> int:
    """From its size in EBML's coding. 0 where a live recording has left that unknown."""
    length = 9 - content[at].bit_length()
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(content[at : at + length]) & unknown
    return 0 if size == unknown else at + length + size


def opened(file: FileBytes, container: str) -> "InputContainer":
    import av

    return av.open(
        ByteStream(file), "r", container, buffer_size=_BUFFER_BYTES, metadata_errors="replace"
    )
