"""AVIF, through imagecodecs, which gives the samples but nothing that the file says of them."""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

import imagecodecs

from tileloupe.tiles import cicp
from tileloupe.tiles.background import core_count
from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.boxes import boxes_in, boxes_of
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes
from tileloupe.tiles.readers.whole import whole_series
from tileloupe.tiles.series import Contents, Size

_Properties = dict[bytes, bytes]
"""By kind. A `colr` box is under its own first word, since a picture may have two."""

_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha", b"urn:mpeg:hevc:2015:auxid:1"
_IS_DEEP, _HAS_12_BITS, _IS_GREY = 0x40, 0x20, 0x10
# For no mirror, top to bottom and left to right, after each number of quarter turns to the left.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
_OTHER_ITEMS = {b"Exif": "its Exif", b"mime": "its XMP", b"tmap": "its gain map"}
_SAMPLE_ENTRY_BYTES = 78


class _Picture(NamedTuple):
    """What the header says of the main item, or of the track of an animation."""

    size: Size
    properties: _Properties
    has_alpha: bool
    frames: int = 1


def read(candidate: Candidate) -> Contents:
    file = FileBytes(candidate.path)
    places = {kind: (offset, size) for kind, offset, size in boxes_of(file)}
    if not places.keys() & {b"meta", b"moov"}:
        raise ImageError(CUT_OFF)
    meta = dict(boxes_in(file.read(*places[b"meta"])[4:])) if b"meta" in places else {}
    is_animated = b"moov" in places and candidate.start[8:12] != b"avif"
    picture = _track(file.read(*places[b"moov"])) if is_animated else _main_item(meta)
    properties, (width, height) = picture.properties, picture.size
    flags = properties[b"av1C"][2]
    bits = 12 if flags & _HAS_12_BITS else 10 if flags & _IS_DEEP else 8
    channels = (1 if flags & _IS_GREY else 3) + picture.has_alpha
    layout = PixelFormat.of_type("u2" if bits > 8 else "u1", channels, picture.has_alpha, bits)
    crop = _crop(picture)

    def decode() -> Pixels:
        # Never with an index: the library then writes all frames into the room for one.
        pixels = imagecodecs.avif_decode(file.read(0, file.size), numthreads=core_count())
        frames = pixels.reshape(picture.frames, height, width, channels)
        return frames[:, crop.y : crop.bottom, crop.x : crop.right]

    mirror = properties[b"imir"][0] & 1 if b"imir" in properties else None
    series = whole_series(
        decode,
        (crop.width, crop.height),
        layout,
        _metadata(properties, meta, is_rgb=channels > 2),
        frames=picture.frames,
        orientation=_ORIENTATIONS[mirror][properties.get(b"irot", b"\0")[0] & 3],
        decode_limit=candidate.decode_limit,
    )
    return Contents("AVIF", [series])


def _main_item(meta: dict[bytes, bytes]) -> _Picture:
    main, items = int.from_bytes(meta[b"pitm"][4:]), _properties_by_item(meta[b"iprp"])
    properties, has_alpha = items[main], False
    for kind, source, targets in _references(meta.get(b"iref", bytes(4))):
        if kind == b"dimg" and source == main:  # A grid's tiles say how it is coded.
            properties = {b"av1C": items[targets[0]][b"av1C"]} | properties
        elif kind == b"auxl" and main in targets:
            has_alpha |= items[source].get(b"auxC", b"")[4:].startswith(_ALPHA)
    width, height = struct.unpack_from(">2I", properties[b"ispe"], 4)
    return _Picture((width, height), properties, has_alpha)


def _properties_by_item(content: bytes) -> dict[int, _Properties]:
    boxes, items = boxes_in(content), {}
    every = boxes_in(dict(boxes)[b"ipco"])
    for table in (BytesIO(box) for kind, box in boxes if kind == b"ipma"):
        version, _, _, flags = table.read(4)
        size, mask = (2, 0x7FFF) if flags & 1 else (1, 0x7F)
        for _ in range(int.from_bytes(table.read(4))):
            item = int.from_bytes(table.read(4 if version else 2))
            numbers = [int.from_bytes(table.read(size)) & mask for _ in range(table.read(1)[0])]
            items[item] = _by_kind([every[number - 1] for number in numbers if number])
    return items


def _by_kind(boxes: list[tuple[bytes, bytes]]) -> _Properties:
    return dict((box[:4], box[4:]) if kind == b"colr" else (kind, box) for kind, box in boxes)


def _references(content: bytes) -> Iterator[tuple[bytes, int, list[int]]]:
    size = 4 if content[0] else 2
    for kind, box in boxes_in(content[4:]):
        targets = [int.from_bytes(box[at : at + size]) for at in range(size + 2, len(box), size)]
        yield kind, int.from_bytes(box[:size]), targets


def _track(movie: bytes) -> _Picture:
    pictures, has_alpha = [], False
    for track in (box for kind, box in boxes_in(movie) if kind == b"trak"):
        table = _within(track, b"mdia", b"minf", b"stbl")
        if not (entry := _within(_within(table, b"stsd")[8:], b"av01")):
            continue
        properties = _by_kind(boxes_in(entry[_SAMPLE_ENTRY_BYTES:]))
        if _within(track, b"tref", b"auxl"):
            has_alpha |= b"auxi" not in properties or properties[b"auxi"][4:].startswith(_ALPHA)
        else:
            frames = int.from_bytes(_within(table, b"stsz")[8:12])
            pictures.append(
                _Picture(struct.unpack_from(">2H", entry, 24), properties, False, frames)
            )
    return pictures[0]._replace(has_alpha=has_alpha)


def _within(content: bytes, *kinds: bytes) -> bytes:
    for kind in kinds:
        content = dict(boxes_in(content)).get(kind, b"")
    return content


def _crop(picture: _Picture) -> Rect:
    """The clean aperture, which is stated in fractions and from the centre."""
    whole = Rect(0, 0, *picture.size)
    terms = struct.unpack(">8i", picture.properties.get(b"clap", bytes(32)))
    if not all(terms[1::2]):
        return whole
    width, height, x, y = (terms[at] / terms[at + 1] for at in range(0, 8, 2))
    corner = x + (whole.width - width) / 2, y + (whole.height - height) / 2
    crop = Rect(*map(round, (*corner, width, height)))
    return crop if whole.contains(crop) else whole


def _metadata(properties: _Properties, meta: dict[bytes, bytes], is_rgb: bool) -> Metadata:
    profile, dropped = fitting_profile(properties.get(b"prof") or properties.get(b"rICC"), is_rgb)
    codes = bytes(4) if profile else properties.get(b"nclx", bytes(4))
    primaries, transfer = struct.unpack_from(">2H", codes)
    listed = meta.get(b"iinf", b"")
    return Metadata(
        is_rgb=is_rgb,
        is_linear=transfer == cicp.LINEAR_TRANSFER,
        icc_profile=profile,
        png_chunks=cicp.colour_chunks(primaries, transfer),
        dropped=(*dropped, *(name for kind, name in _OTHER_ITEMS.items() if kind in listed)),
    )
