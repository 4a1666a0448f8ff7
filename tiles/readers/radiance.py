"""The primaries in a Radiance picture's header, which OpenImageIO passes over."""

import re
from dataclasses import replace
from pathlib import Path

from tileloupe.tiles.colour import chromaticities_attribute
from tileloupe.tiles.metadata import Metadata

_HEADER_BYTES = 2**16


def with_primaries(found: Metadata, path: Path) -> Metadata:
    """As EXR's attribute, so that an export to EXR keeps them."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES).partition(b"\n\n")[0]
    if not (stated := re.findall(rb"^PRIMARIES=(.*)", header, re.MULTILINE)):
        return found
    try:
        primaries = tuple(map(float, stated[-1].split()))
    except ValueError:
        primaries = ()
    if len(primaries) != 8:
        return replace(found, cautions=(*found.cautions, "its primaries cannot be read"))
    return replace(found, exr_attributes=(chromaticities_attribute(primaries),))
