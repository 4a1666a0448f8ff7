"""The few elements of a DICOM header that describe its pixels.

No name, date or description is among them, so none can reach an export or a message. Values are
taken from their bytes, because pydicom's conversion is slow and quotes odd values in warnings.
"""

import io
import math
import struct
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pydicom import uid
from pydicom.charset import default_encoding
from pydicom.datadict import dictionary_VR, keyword_dict
from pydicom.filereader import data_element_generator, read_sequence

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.inflated import DEFLATE, InflatedBytes
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

UNDEFINED_LENGTH = 0xFFFFFFFF
_KEYWORDS = """
    SOPClassUID SeriesInstanceUID SeriesNumber AcquisitionNumber InstanceNumber Modality ImageType
    Rows Columns SamplesPerPixel PhotometricInterpretation PlanarConfiguration NumberOfFrames
    BitsAllocated BitsStored HighBit PixelRepresentation ExtendedOffsetTable ICCProfile
    RescaleSlope RescaleIntercept RescaleType Units DoseGridScaling DoseUnits ModalityLUTSequence
    WindowCenter WindowWidth VOILUTFunction VOILUTSequence RealWorldValueMappingSequence
    PixelSpacing ImagerPixelSpacing NominalScannedPixelSpacing ImagePlanePixelSpacing
    PixelAspectRatio SequenceOfUltrasoundRegions ImagePositionPatient ImageOrientationPatient
    SpacingBetweenSlices GridFrameOffsetVector NumberOfSlices FrameTime FrameTimeVector TriggerTime
    TemporalPositionIdentifier SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence
    TotalPixelMatrixColumns TotalPixelMatrixRows TotalPixelMatrixFocalPlanes OpticalPathSequence
    TotalPixelMatrixOriginSequence DimensionOrganizationType ConcatenationFrameOffsetNumber
    PyramidUID SegmentSequence RedPaletteColorLookupTableDescriptor
    RedPaletteColorLookupTableData SegmentedRedPaletteColorLookupTableData
    GreenPaletteColorLookupTableData SegmentedGreenPaletteColorLookupTableData
    BluePaletteColorLookupTableData SegmentedBluePaletteColorLookupTableData
"""
_FUNCTIONAL_GROUPS = """
    PixelMeasuresSequence PlanePositionSequence PlaneOrientationSequence FrameContentSequence
    PixelValueTransformationSequence FrameVOILUTSequence FramePixelDataPropertiesSequence
    CardiacSynchronizationSequence PlanePositionSlideSequence OpticalPathIdentificationSequence
    SegmentIdentificationSequence RealWorldValueMappingSequence
"""
_OVERLAY = 0x60003000
_WANTED = [*(keyword_dict[keyword] for keyword in _KEYWORDS.split()), _OVERLAY]
_PIXEL_DATA = keyword_dict["PixelData"]
_PIXEL_TAGS = {_PIXEL_DATA, keyword_dict["FloatPixelData"], keyword_dict["DoubleFloatPixelData"]}
_BINARY_NUMBERS = {"US": "H", "SS": "h", "UL": "I", "SL": "i", "FL": "f", "FD": "d"}


@dataclass(frozen=True)
class Tags:
    """Elements by keyword. One that is absent, empty or malformed gives an empty answer."""

    elements: dict[int, Any]

    def has(self, keyword: str) -> bool:
        return keyword_dict[keyword] in self.elements

    @property
    def has_overlay(self) -> bool:
        return _OVERLAY in self.elements

    def content(self, keyword: str) -> bytes:
        element = self.elements.get(keyword_dict[keyword])
        return element.value if element is not None and isinstance(element.value, bytes) else b""

    def code(self, keyword: str) -> str:
        return self.content(keyword).decode("ascii", "replace").strip("\0 ")

    def words(self, keyword: str) -> Pixels:
        """The content as 16-bit numbers."""
        order = "<" if self.elements[keyword_dict[keyword]].is_little_endian else ">"
        return np.frombuffer(self.content(keyword), f"{order}u2").astype(np.uint16)

    def numbers(self, keyword: str) -> tuple[float, ...]:
        if not (content := self.content(keyword)):
            return ()
        element = self.elements[keyword_dict[keyword]]
        kind = _standard_kind(keyword) if element.VR in (None, "UN") else element.VR
        try:
            if letter := _BINARY_NUMBERS.get(kind):
                order = "<" if element.is_little_endian else ">"
                count = len(content) // struct.calcsize(letter)
                numbers = struct.unpack(f"{order}{count}{letter}", content)
            else:
                numbers = tuple(map(float, content.strip(b"\0").replace(b",", b".").split(b"\\")))
        except (ValueError, struct.error):
            return ()
        return numbers if all(map(math.isfinite, numbers)) else ()

    def number(self, keyword: str, default: float = 0) -> float:
        return (*self.numbers(keyword), default)[0]

    def vital_number(self, keyword: str, default: float) -> float:
        """Raises ImageError if it is malformed, since the default would give wrong pixels."""
        if not (numbers := self.numbers(keyword)) and self.code(keyword):
            raise ImageError(f"it is damaged: its {keyword} is not a number")
        return numbers[0] if numbers else default

    def items(self, keyword: str) -> list["Tags"]:
        element = self.elements.get(keyword_dict[keyword])
        if element is None or not (sequence := element.value):
            return []
        if isinstance(sequence, bytes):  # pydicom has parsed only those of undefined length.
            is_implicit = element.VR in (None, "UN")
            is_little = element.is_little_endian or is_implicit
            stream, length = io.BytesIO(sequence), len(sequence)
            sequence = read_sequence(stream, is_implicit, is_little, length, default_encoding)
        return [Tags({int(tag): each for tag, each in item.items()}) for item in sequence]

    def first(self, keyword: str) -> "Tags":
        return next(iter(self.items(keyword)), Tags({}))

    def with_groups(self, groups: "Tags") -> "Tags":
        """With the elements of an enhanced file's functional groups, as if they were its own."""
        elements = self.elements | groups.elements
        for keyword in filter(groups.has, _FUNCTIONAL_GROUPS.split()):
            elements |= groups.first(keyword).elements
        return Tags(elements)


class PixelElement(NamedTuple):
    """The element that holds the pixels."""

    start: int
    length: int
    is_float: bool
    is_in_words: bool


class Header(NamedTuple):
    """What precedes a file's pixels."""

    tags: Tags
    sop_class: str
    syntax: str
    source: FileBytes | InflatedBytes
    """What the pixels' `start` counts in."""
    pixels: PixelElement | None


class _InflatedStream(io.RawIOBase):
    """Inflated bytes as the file that pydicom wants."""

    def __init__(self, source: InflatedBytes) -> None:
        self._source, self._offset = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (self._offset if whence == io.SEEK_CUR else 0)
        return self._offset

    def readinto(self, target: Any) -> int:
        content = self._source.read_at_most(self._offset, len(target))
        target[: len(content)] = content
        self._offset += len(content)
        return len(content)


def read_header(file: FileBytes) -> Header:
    # It remarks on misspelt character sets, although we read no text.
    warnings.filterwarnings("ignore", module=r"pydicom\.charset")
    with file.path.open("rb") as stream:
        try:
            return _header(file, stream)
        except (EOFError, OSError, struct.error) as error:
            if getattr(error, "errno", None):
                raise
            raise ImageError(CUT_OFF) from None


def _header(file: FileBytes, stream: BinaryIO) -> Header:
    start = stream.read(132)
    stream.seek(132 if start[128:] == b"DICM" else 4 if start[:4] == b"DICM" else 0)
    elements = data_element_generator(stream, False, True, lambda tag, *_: tag >> 16 != 2)
    meta = Tags({int(each.tag): each for each in elements})
    syntax = meta.code("TransferSyntaxUID")
    source: FileBytes | InflatedBytes = file
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        source = InflatedBytes(file, DEFLATE, stream.tell())
        stream = io.BufferedReader(_InflatedStream(source))
    # Some files name no syntax or the wrong one, so the first element decides.
    first = stream.read(6)
    stream.seek(-len(first), io.SEEK_CUR)
    is_explicit = first[4:].isalpha() and first[4:].isupper()
    if not syntax:
        is_big = is_explicit and first[:2] == b"\0\x08"
        syntax = uid.ExplicitVRBigEndian if is_big else uid.ExplicitVRLittleEndian
    tags, pixels = _data_set(stream, not is_explicit, syntax != uid.ExplicitVRBigEndian)
    sop_class = meta.code("MediaStorageSOPClassUID") or tags.code("SOPClassUID")
    return Header(tags, sop_class, syntax, source, pixels)


def _data_set(
    stream: BinaryIO, is_implicit: bool, is_little: bool
) -> tuple[Tags, PixelElement | None]:
    pixels = None

    def is_at_pixels(tag: int, kind: str | None, length: int) -> bool:
        nonlocal pixels
        if int(tag) in _PIXEL_TAGS:  # pydicom's own tags compare slowly.
            pixels = PixelElement(stream.tell(), length, tag != _PIXEL_DATA, kind == "OW")
        return pixels is not None

    elements = data_element_generator(
        stream, is_implicit, is_little, is_at_pixels, specific_tags=_WANTED
    )
    tags = Tags({int(each.tag): each for each in elements})
    return tags, pixels


@cache
def _standard_kind(keyword: str) -> str:
    """The first, where the standard allows several."""
    return dictionary_VR(keyword)[:2]
