"""EXR's header and its rules for channel names, which both the reader and the writer need."""

import json
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from tileloupe.tiles.alpha import leading_colours
from tileloupe.tiles.metadata import Attribute
from tileloupe.tiles.pixels import Group

SIGNATURE = b"v/1\x01"
SAMPLE_TYPES = "uint32", "float16", "float32"
"""By their numbers in a list of channels."""
NOTE = "tileloupe:channels"
"""EXR sorts channels by name and takes any called A for alpha, so our files note what was meant."""
NOT_LINEAR = Attribute("tileloupe:samples", "string", b"not linear")
"""Marks samples that were copied from a picture as they were, and so need no encoding."""
_MULTI_PART = 0x1000
_COLOURS = ("r", "g", "b", "y", "red", "green", "blue", "luminance")
_ALPHAS = ("a", "alpha")


class Layers(NamedTuple):
    """The order of an EXR's channels, and which of them its alpha belongs to."""

    order: Group
    """The place among the given names of each of our channels."""
    has_alpha: bool
    associated: Group | None


def read_headers(file: BinaryIO) -> list[list[Attribute]]:
    """One for each part."""
    flags = int.from_bytes(file.read(8)[4:], "little")
    headers = [_read_header(file)]
    while flags & _MULTI_PART and (header := _read_header(file)):
        headers.append(header)
    return headers


def _read_header(file: BinaryIO) -> list[Attribute]:
    header = []
    while name := _read_word(file):
        kind = _read_word(file)
        header.append(Attribute(name, kind, file.read(int.from_bytes(file.read(4), "little"))))
    return header


def _read_word(file: BinaryIO) -> str:
    letters = iter(lambda: file.read(1).strip(b"\0"), b"")
    return b"".join(letters).decode(errors="surrogateescape")


def packed_header(attributes: Iterable[Attribute]) -> bytes:
    """For a file of one part, in scan lines, that may have long names."""
    packed = (
        word(name) + word(kind) + struct.pack("<i", len(value)) + value
        for name, kind, value in attributes
    )
    return SIGNATURE + struct.pack("<i", 0x402) + b"".join(packed) + b"\0"


def word(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


def note_on(names: Sequence[str], has_alpha: bool, associated: Group | None) -> Attribute:
    noted = {"names": list(names), "has_alpha": has_alpha, "associated": associated}
    return Attribute(NOTE, "string", json.dumps(noted).encode())


def layers_of(names: Sequence[str], note: str) -> Layers:
    """Alpha comes last: the main layer's, or else that of the first layer that has one."""
    # Another program may have kept the note and changed the channels.
    with suppress(ValueError, TypeError, KeyError):
        noted = json.loads(note)
        if sorted(noted["names"]) == sorted(names):
            order = tuple(map(names.index, noted["names"]))
            if not (noted["has_alpha"] and len(names) > 1):
                return Layers(order, False, None)
            return Layers(order, True, _noted_colours(noted["names"], noted.get("associated", 0)))
    alphas = [place for place, name in enumerate(names) if _parts(name)[1] in _ALPHAS]
    if len(names) == 1 or not alphas:
        return Layers(tuple(range(len(names))), False, None)
    alpha = min(alphas, key=lambda place: "." in names[place])
    order = (*(place for place in range(len(names)) if place != alpha), alpha)
    return Layers(order, True, own_colours([names[place] for place in order]))


def _noted_colours(names: Sequence[str], associated: object) -> Group | None:
    if associated is None:
        return None
    # The first release noted nothing on this, and multiplied by place whatever the names were.
    is_ours = _parts(names[-1])[1] not in _ALPHAS or names[0].startswith("channel")
    return leading_colours(len(names)) if associated == 0 and is_ours else own_colours(names)


def own_colours(names: Sequence[str]) -> Group:
    """The colour channels in the layer of the last name, which is an alpha's."""
    layer, kind = _parts(names[-1])
    if kind not in _ALPHAS:
        return ()
    own = [(layer, colour) for colour in _COLOURS]
    return tuple(place for place, name in enumerate(names) if _parts(name) in own)


def _parts(name: str) -> tuple[str, str]:
    layer, _, kind = name.rpartition(".")
    return layer, kind.lower()
