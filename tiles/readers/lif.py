"""Leica's LIF files. liffile finds the description and the blocks of uncompressed samples."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.metadata import CHANNEL_AXIS, Axis, Colour, Metadata
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.planes import Place, known_pixel_size, known_spacing, plane_series
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes, raw_chunk
from tileloupe.tiles.series import Contents, Series
from tileloupe.tiles.units import METRES, MICROMETRE, convert

logging.getLogger("liffile").addHandler(logging.NullHandler())

_LETTERS = {1: "X", 2: "Y", 3: "Z", 4: "T", 5: "E", 6: "A", 10: "M"}
"""E is the emitted wavelength, A the angle and M the tile of a mosaic."""
_WHITE = 255, 255, 255
_COLOURS: dict[str, Colour] = {
    **{"red": (255, 0, 0), "green": (0, 255, 0), "blue": (0, 0, 255)},
    **{"cyan": (0, 255, 255), "magenta": (255, 0, 255), "yellow": (255, 255, 0)},
}


class _Dimension(NamedTuple):
    """One of an image's axes other than the channels."""

    letter: str
    size: int
    step_bytes: int
    spacing: float = 0
    unit: str = ""


class _Channel(NamedTuple):
    """One channel, or one of the three samples of a colour camera."""

    offset: int
    dtype: np.dtype[Any]
    bits: int
    primary: int
    """1, 2 and 3 are red, green and blue."""
    name: str
    colour: Colour


def read(candidate: Candidate) -> Contents | None:
    if candidate.start[:4] != b"p\0\0\0" or candidate.start[8:9] != b"*":
        return None
    from liffile import LifFile

    file = FileBytes(candidate.path)
    with file.opened() as stream, LifFile(stream) as lif:
        root, blocks = lif.xml_element, lif.memory_blocks
    series, unread = [], []
    for name, element in _elements(root.findall("Element/Children/Element") or [*root], ""):
        memory, image = element.find("Memory"), element.find("Data/Image")
        if element.find("Data/SingleMoleculeDetection[@IsImage='true']") is not None:
            unread.append(f"the raw FLIM photons of {name} are not read")
        elif image is not None and (memory is None or memory.get("Size") == "0"):
            unread.append(f"no pixels were saved for {name}")
        elif image is not None and memory is not None:
            block = blocks.get(memory.get("MemoryBlockID", ""))
            if block is None or block.offset + block.size > file.size:
                raise ImageError(CUT_OFF)
            series.append(
                _series(file, range(block.offset, block.offset + block.size), image, name)
            )
    if not series:
        raise ImageError("; ".join(["it is a LIF file with no image", *unread]))
    series[0] = replace(series[0], metadata=replace(series[0].metadata, cautions=tuple(unread)))
    return Contents("LIF", series)


def _elements(elements: list[Element], folder: str) -> Iterator[tuple[str, Element]]:
    """Each with its path. liffile's own list keeps only the last of those that share a name."""
    for element in elements:
        path = folder + element.get("Name", "")
        yield path, element
        yield from _elements(element.findall("Children/Element"), f"{path}/")


def _series(file: FileBytes, block: range, image: Element, name: str) -> Series:
    *outer, rows, columns = _dimensions(image)
    channels = list(map(_channel, image.findall("ImageDescription/Channels/ChannelDescription")))
    channels.sort(key=lambda channel: channel.offset)
    is_rgb = [sorted(each.primary for each in channels[:3]), len(channels) % 3] == [[1, 2, 3], 0]
    samples = 3 if is_rgb else 1
    planes = [channels[first : first + samples] for first in range(0, len(channels), samples)]
    # The channels take their place among the axes by how far apart they lie.
    apart = planes[1][0].offset - planes[0][0].offset if len(planes) > 1 else 0
    at = sum(each.step_bytes > apart for each in outer)
    outer.insert(at, _Dimension(CHANNEL_AXIS, len(planes), 0))
    dtype = np.result_type(*(channel.dtype for channel in channels)).newbyteorder("=")

    def read_chunk(place: Place, _level: int, chunk: Rect) -> Pixels:
        plane = planes[place[at]]
        first, stored = plane[0].offset, plane[0].dtype
        first += sum(index * each.step_bytes for index, each in zip(place, outer, strict=True))
        steps = rows.step_bytes, columns.step_bytes, (plane[-1].offset - plane[0].offset) // 2
        if first + (chunk.bottom - 1) * steps[0] + (chunk.right - 1) * steps[1] >= len(block):
            raise ImageError("this plane is missing; its acquisition may have been stopped")
        pixels = file.samples(block.start + first, stored, steps, chunk, samples)
        if is_rgb:
            pixels = pixels.take(np.argsort([each.primary for each in plane]), axis=2)
        return pixels.astype(dtype, copy=False)

    spacings = {each.letter: known_spacing(each.spacing, each.unit) for each in outer if each.unit}
    is_spatial = columns.unit == rows.unit == MICROMETRE
    metadata = Metadata(
        name=name,
        channel_names=() if is_rgb else _channel_names(image, channels),
        channel_colours=() if is_rgb else tuple(channel.colour for channel in channels),
        is_rgb=is_rgb,
        pixel_size=known_pixel_size(columns.spacing, rows.spacing, MICROMETRE)
        if is_spatial
        else None,
        z_step=spacings.get("Z"),
        time_step=spacings.get("T"),
        dropped=("the record of the microscope's settings",),
    )
    layout = PixelFormat.of_type(dtype, samples, False, max(each.bits for each in channels))
    # An XZ scan may be repeated along Y, which is then an axis of frames like any other.
    axes = [Axis("I" if each.letter in "XY" else each.letter, each.size) for each in outer]
    sizes, chunk_size = [(columns.size, rows.size)], raw_chunk(layout.pixel_bytes)
    return plane_series(read_chunk, layout, sizes, chunk_size, axes, metadata)


def _dimensions(image: Element) -> list[_Dimension]:
    """From slowest to fastest. The last two are rows and columns, such as Z and X in an XZ scan."""
    found = []
    for entry in image.findall("ImageDescription/Dimensions/DimensionDescription"):
        size, unit = int(entry.attrib["NumberOfElements"]), entry.get("Unit", "")
        if size > 1:
            spacing = abs(float(entry.get("Length", 0))) / (size - 1)
            if unit in METRES:
                spacing, unit = convert(spacing, unit, MICROMETRE), MICROMETRE
            letter = _LETTERS.get(int(entry.attrib["DimID"]), "I")
            found.append(_Dimension(letter, size, int(entry.attrib["BytesInc"]), spacing, unit))
    found.sort(key=lambda each: -each.step_bytes)
    return [_Dimension("Y", 1, 0)] * (2 - len(found)) + found


def _channel(entry: Element) -> _Channel:
    bits = int(entry.attrib["Resolution"])
    size = next(size for size in (1, 2, 4, 8) if bits <= 8 * size)
    return _Channel(
        offset=int(entry.attrib["BytesInc"]),
        dtype=np.dtype(f"<{'f' if entry.get('DataType') == '1' else 'u'}{size}"),
        bits=bits,
        primary=int(entry.get("ChannelTag", 0)),
        name=entry.findtext("ChannelProperty[Key='DyeName']/Value", ""),
        colour=_COLOURS.get(entry.get("LUTName", "").lower(), _WHITE),
    )


def _channel_names(image: Element, channels: list[_Channel]) -> tuple[str, ...]:
    """From the channels themselves, or else from the settings of a camera or of the detectors."""
    settings = "Attachment[@Name='HardwareSetting']"
    camera = image.findall(f"{settings}/ATLCameraSettingDefinition//WideFieldChannelInfo")
    scans = image.findall(f"{settings}//LDM_Block_Sequential_List/ATLConfocalSettingDefinition")
    dyes = []
    for scan in scans or image.findall(f"{settings}/ATLConfocalSettingDefinition"):
        bands = {band.get("Channel"): band.get("DyeName", "") for band in scan.iter("MultiBand")}
        active = scan.findall("DetectorList/Detector[@IsActive='1']")
        dyes += [bands.get(detector.get("Channel"), "") for detector in active]
    for names in (
        [channel.name for channel in channels],
        [each.get("UserDefName") or each.get("FluoCubeName", "") for each in camera],
        dyes,
    ):
        if len(names) == len(channels) and any(names):
            return tuple(name.removeprefix("Leica/") for name in names)
    return ()
