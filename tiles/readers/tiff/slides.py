"""The descriptions that slide scanners write."""

import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tileloupe.tiles.readers.tiff.colours import colour_of, unpacked
from tileloupe.tiles.readers.tiff.findings import (
    Findings,
    in_micrometres,
    size_from_resolution,
    spacing,
    unless_malformed,
)
from tileloupe.tiles.units import MICROMETRE

_XMP = 700
_NDPI_FOCUS_NM, _NDPI_FILTER = 65424, 65434
NDPI_TAGS = (65324, 65325, *range(65420, 65501))


def resolution_as_size(found: Findings) -> None:
    found.state(pixel_size=size_from_resolution(found.page))


def aperio(found: Findings) -> None:
    pairs = (part.partition("=") for part in found.page.description.split("|")[1:])
    notes = {key.strip(): value.strip() for key, _, value in pairs}
    with unless_malformed:
        size = re.findall(r"\bMPP\s*=\s*([\d.,]+)", found.page.description)[0].replace(",", ".")
        found.state(pixel_size=in_micrometres(size, size, MICROMETRE))
    if not found.metadata.is_rgb:
        found.state(channel_names=(notes["Dye"],))
        found.state(channel_colours=(unpacked(int(notes["DisplayColor"])),))


def hamamatsu(found: Findings) -> None:
    with unless_malformed:
        resolution_as_size(found)
    if isinstance(name := found.page.tags.valueof(_NDPI_FILTER), str):
        found.state(channel_names=(name,))
    first, second = (page.tags.valueof(_NDPI_FOCUS_NM) for page in found.planes()[:2])
    found.state(z_step=spacing((second - first) / 1000, MICROMETRE))


def philips(root: Element, every: list[Findings]) -> None:
    """The spacing is DICOM's: in millimetres, and that of the rows first."""
    scans = root.iterfind(".//DataObject[@ObjectType='DPScannedImage']")
    slides = (s for s in scans if s.findtext("Attribute[@Name='PIM_DP_IMAGE_TYPE']") == "WSI")
    slide, path = next(slides, root), "Attribute[@Name='DICOM_PIXEL_SPACING']"
    # The slide's own spacing, or else that of its first level.
    for stated in (*slide.findall(path), *slide.findall(f".//{path}")[:2]):
        with unless_malformed:
            y, x = (stated.text or "").replace('"', " ").split()
            every[0].state(pixel_size=in_micrometres(x, y, "mm"))


def akoya(found: Findings) -> None:
    """QPTIFF has a page for each channel, and each page has a description."""
    with unless_malformed:
        resolution_as_size(found)
    planes = []
    for page in found.planes():
        found.used_descriptions.add(page.description)
        planes.append(Element("unreadable"))
        with unless_malformed:
            planes[-1] = ElementTree.fromstring(page.description)
    with unless_malformed:
        size = planes[0].findtext(".//PixelSizeMicrons")
        found.state(pixel_size=in_micrometres(size, size, MICROMETRE))
    if not found.metadata.is_rgb:
        found.state(channel_names=tuple(_text(p, "Biomarker") or _text(p, "Name") for p in planes))
        found.state(channel_colours=tuple(colour_of(_text(p, "Color").split(",")) for p in planes))


def _text(element: Element, child: str) -> str:
    return element.findtext(child, "").strip()


def leica(root: Element, every: list[Findings]) -> None:
    """An SCN file has an image of the whole slide, and one for each scanned region."""
    by_page = {
        level.get("ifd"): image
        for image in root.iterfind("{*}collection/{*}image")
        for level in image.iterfind("{*}pixels/{*}dimension")
    }
    for found in every:
        with unless_malformed:
            resolution_as_size(found)
        with unless_malformed:
            _leica_image(by_page[str(found.page.index)], found)


def _leica_image(image: Element, found: Findings) -> None:
    """Its lengths are in nanometres."""
    view = next(image.iterfind("{*}view"), Element("view")).attrib
    with unless_malformed:
        x, y = float(view["sizeX"]), float(view["sizeY"])
        page = found.page
        found.state(pixel_size=in_micrometres(x / page.imagewidth, y / page.imagelength, "nm"))
    with unless_malformed:
        found.state(z_step=spacing(float(view["spacingZ"]) / 1000, MICROMETRE))
    channels = image.findall(".//{*}channelSettings/{*}channel")
    channels.sort(key=lambda each: int(each.get("index", 0)))
    found.state(channel_names=tuple(each.get("name", "") for each in channels))
    colours = (unpacked(int(each.attrib["rgb"].lstrip("#"), 16)) for each in channels)
    found.state(channel_colours=tuple(colours))


def ventana(found: Findings) -> None:
    """BIF keeps its own XML in XMP's tag: on the label's page, the slide's, or both."""
    for page in (found.page, found.file.pages.first):
        with unless_malformed:
            packet = page.tags.valueof(_XMP)
            text = packet.decode(errors="replace") if isinstance(packet, bytes) else packet
            size = re.findall(r"""<iScan\b[^>]*\bScanRes\s*=\s*["']([^"']+)""", text)[0]
            found.state(pixel_size=in_micrometres(size, size, MICROMETRE))


def indica(root: Element, every: list[Findings]) -> None:
    found, channels = every[0], root.findall(".//channel")
    with unless_malformed:
        resolution_as_size(found)
    if not found.metadata.is_rgb:
        found.state(channel_names=tuple(each.get("name", "") for each in channels))
        found.state(channel_colours=tuple(unpacked(int(each.attrib["rgb"])) for each in channels))
