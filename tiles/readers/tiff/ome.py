"""OME's XML, which describes every series of a file or of a set of files."""

import os
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from tileloupe.tiles.readers.tiff.colours import unpacked
from tileloupe.tiles.readers.tiff.findings import Findings, pixel_size, spacing, unless_malformed
from tileloupe.tiles.units import MICROMETRE, convert

_WHITE = "-1"
"""The schema's default colour."""
_CHANNEL_NOTES = (
    *("Fluor", "EmissionWavelength", "EmissionWavelengthUnit"),
    *("ExcitationWavelength", "ExcitationWavelengthUnit"),
)
_OF_LAYOUT = {
    *("ID", "DimensionOrder", "Type", "PixelType", "BigEndian", "Interleaved", "SamplesPerPixel"),
    *("SizeX", "SizeY", "SizeZ", "SizeC", "SizeT", "TheZ", "TheC", "TheT"),
    *("PhysicalSizeXUnit", "PhysicalSizeYUnit", "PhysicalSizeZUnit", "TimeIncrementUnit"),
}


def read(root: Element, every: list[Findings]) -> None:
    """Each part of the reading removes what it has used from the tree."""
    images, path = iter(root.findall("{*}Image")), every[0].path
    names = {name for link in root.iterfind(".//{*}UUID") if (name := link.get("FileName"))}
    members = tuple(sorted({path.parent / name for name in _among(names, path.parent)} - {path}))
    # tifffile looks beside the file that a link leads to.
    present = _among(names, Path(every[0].file.filehandle.dirname))
    others = (each for each in root if _name(each) != "Image")
    shared = sorted({_name(each) for each in others if _says_something(each)})
    for found in every:
        found.other_files = members
        found.used_descriptions.add(found.page.parent.pages.first.description)
        # tifffile passes over an Image that it has no pixels for, so numbers do not match.
        image = next((each for each in images if _describes(each, found, present, root)), None)
        if image is None:
            found.drop("the OME description")
            continue
        for part in (_pixel_size, _z_step, _time_step, _bit_depth, _names, _colours, _notes):
            with unless_malformed:
                part(image.findall("{*}Pixels")[0], found)
        _texts(image, found)
        found.drop("the rest of the OME description", (*_rest_of(image), *shared))


def _among(names: set[str], folder: Path) -> set[str]:
    # Unlike Path's, this test does not raise for a name that is too long.
    return {name for name in names if os.path.isfile(folder / name)}  # noqa: PTH113


def _describes(image: Element, found: Findings, present: set[str], root: Element) -> bool:
    pixels, page = image.find("{*}Pixels"), found.page
    size = str(page.imagewidth), str(page.imagelength)
    if pixels is None or (pixels.get("SizeX"), pixels.get("SizeY")) != size:
        return False
    if found.pyramid.kind != "ome":
        return True
    links = [each.find("{*}UUID") for each in pixels.iterfind("{*}TiffData")]
    return any(
        link is None or link.text == root.get("UUID") or link.get("FileName") in present
        for link in links
    )


def _pixel_size(pixels: Element, found: Findings) -> None:
    x_unit, y_unit = (pixels.get(f"PhysicalSize{axis}Unit", MICROMETRE) for axis in "XY")
    x = float(pixels.attrib["PhysicalSizeX"])
    y = convert(float(pixels.get("PhysicalSizeY", 0)), y_unit, x_unit) or x
    found.state(pixel_size=pixel_size(x, y, x_unit))
    _remove([pixels], "PhysicalSizeX", "PhysicalSizeY")


def _z_step(pixels: Element, found: Findings) -> None:
    unit = pixels.get("PhysicalSizeZUnit", MICROMETRE)
    found.state(z_step=spacing(pixels.attrib["PhysicalSizeZ"], unit))
    _remove([pixels], "PhysicalSizeZ")


def _time_step(pixels: Element, found: Findings) -> None:
    if size := float(pixels.attrib["TimeIncrement"]):
        found.state(time_step=spacing(size, pixels.get("TimeIncrementUnit", "s")))
    _remove([pixels], "TimeIncrement")


def _bit_depth(pixels: Element, found: Findings) -> None:
    found.bit_depth = int(pixels.attrib.pop("SignificantBits"))


def _names(pixels: Element, found: Findings) -> None:
    channels = pixels.findall("{*}Channel")
    found.state(channel_names=tuple(each.attrib.pop("Name", "") for each in channels))


def _colours(pixels: Element, found: Findings) -> None:
    """Each is packed as a signed RGBA integer."""
    channels = pixels.findall("{*}Channel")
    if any("Color" in each.attrib for each in channels):
        packed = [int(each.get("Color", _WHITE)) for each in channels]
        found.state(channel_colours=tuple(unpacked(rgba >> 8) for rgba in packed))
        _remove(channels, "Color")


def _notes(pixels: Element, found: Findings) -> None:
    channels = pixels.findall("{*}Channel")
    if len(channels) == found.channels and found.page.samplesperpixel == 1:
        notes = {name: tuple(each.get(name, "") for each in channels) for name in _CHANNEL_NOTES}
        whole = {name: values for name, values in notes.items() if all(values)}
        found.state(channel_notes=tuple(whole.items()))
        _remove(channels, *whole)


def _texts(image: Element, found: Findings) -> None:
    found.state(name=image.attrib.pop("Name", ""))
    for description in image.findall("{*}Description"):
        found.add_text("Description", description.text or "")
        image.remove(description)


def _remove(elements: list[Element], *attributes: str) -> None:
    for element in elements:
        for name in attributes:
            element.attrib.pop(name, None)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _rest_of(element: Element) -> Iterator[str]:
    yield from (key for key, value in element.items() if value and key not in _OF_LAYOUT)
    for child in element:
        if _name(child) in ("Pixels", "Channel"):
            yield from _rest_of(child)
        elif _says_something(child):
            yield _name(child)


def _says_something(element: Element) -> bool:
    """Whether the element holds metadata that is worth reporting as not read."""
    # What a reference points to is reported under its own name.
    if _name(element) == "TiffData" or _name(element).endswith("Ref"):
        return False
    if element.get("Namespace", "").endswith("/modulo"):  # An axis beyond OME's five.
        return any(each.get("Type", "other") != "other" for each in element.iter())
    has_own = bool((element.text or "").strip() or element.attrib.keys() - _OF_LAYOUT)
    return has_own or any(map(_says_something, element))
