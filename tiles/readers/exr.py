"""What an EXR's header says beside the layout of its pixels."""

import math
import struct
from collections.abc import Iterator
from dataclasses import replace

from tileloupe.tiles import exr
from tileloupe.tiles.metadata import Attribute, Metadata

_OF_LAYOUT = (
    *("channels", "compression", "dwaCompressionLevel", "dataWindow", "lineOrder", "tiles"),
    *("chunkCount", "type", "version", "name", "Orientation", "Software", "textureformat"),
    *("wrapmodes", "pixelAspectRatio", "xDensity", exr.NOTE, exr.NOT_LINEAR.name),
)
_LEVEL_MODE = 0x0F
_USUAL = {"screenWindowCenter": struct.pack("<2f", 0, 0), "screenWindowWidth": struct.pack("<f", 1)}


def described(found: Metadata, header: list[Attribute]) -> Metadata:
    values = {each.name: each.value for each in header}
    x, y, _, _ = struct.unpack("<4i", values["dataWindow"])
    usual = _USUAL if x or y else _USUAL | {"displayWindow": values["dataWindow"]}
    own = [
        each
        for each in header
        # OpenImageIO's own are digests and means of the pixels, which a filter would make untrue.
        if not (each.name in _OF_LAYOUT or each.name.startswith("oiio:"))
        and usual.get(each.name) != each.value
    ]
    aspect, density = (_positive(values.get(name)) for name in ("pixelAspectRatio", "xDensity"))
    return replace(
        found,
        name=values.get("name", b"").decode(errors="replace"),
        is_linear=found.is_linear and exr.NOT_LINEAR not in header,
        dpi=(density, density * (aspect or 1)) if density else None,
        pixel_aspect=None if density or aspect == 1 else aspect,
        texts=tuple(
            (name, value.decode(errors="surrogateescape"))
            for name, kind, value in own
            if kind == "string"
        ),
        exr_attributes=tuple(each for each in own if each.type not in ("string", "preview")),
        origin=(x, y),
        dropped=(*found.dropped, *_dropped(values)),
    )


def _dropped(values: dict[str, bytes]) -> Iterator[str]:
    if "preview" in values:
        yield "the preview picture"
    if values.get("tiles", b"\0")[-1] & _LEVEL_MODE:
        yield "the file's own set of mip or rip levels"
    if of_texture := [name for name in ("textureformat", "wrapmodes") if name in values]:
        yield f"what makes it a texture ({', '.join(of_texture)})"
    if 1 < int.from_bytes(values.get("Orientation", b""), "little") <= 8:
        yield "the pixels are set upright, and the attribute Orientation"


def _positive(value: bytes | None) -> float | None:
    number: float = struct.unpack("<f", value)[0] if value and len(value) == 4 else 0
    return number if 0 < number < math.inf else None
