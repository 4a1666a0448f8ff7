"""What a DICOM header says about a series. Its words are ours or the standard's, never typed."""

import re

import numpy as np

from tileloupe.tiles.metadata import Metadata, PixelSize
from tileloupe.tiles.pixels import PixelFormat
from tileloupe.tiles.readers.convert import fitting_profile
from tileloupe.tiles.readers.dicom.header import Tags
from tileloupe.tiles.readers.dicom.samples import MIN_IS_WHITE

MILLIMETRE = "mm"
_SPACINGS = (
    *("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing"),
    "ImagePlanePixelSpacing",
)
_UNITS = {"HU": "HU", "BQML": "Bq/ml", "CNTS": "counts", "GML": "g/ml", "MGML": "mg/ml", "GY": "Gy"}
_WHITE_TO_BLACK = np.arange(256, dtype=np.uint8)[::-1].repeat(3).tobytes()
_CENTIMETRES = 3


def metadata_of(tags: Tags, layout: PixelFormat, planes: int = 1) -> Metadata:
    """`planes` is the length of the series' channel axis."""
    is_rgb = layout.channels == 3
    is_inverted = tags.code("PhotometricInterpretation") == MIN_IS_WHITE
    stated = tags.content("ICCProfile") or tags.first("OpticalPathSequence").content("ICCProfile")
    profile, unfit = fitting_profile(stated, is_rgb)
    size, window = pixel_size(tags), None if is_rgb else _window(tags)
    return Metadata(
        name=_name(tags),
        is_rgb=is_rgb,
        channel_colours=((255, 255, 255),) * planes if is_inverted else (),
        channel_tables=(_WHITE_TO_BLACK,) * planes if is_inverted else (),
        display_ranges=(window,) * planes if window else (),
        pixel_size=size,
        pixel_aspect=None if size else _aspect(tags),
        value_unit="" if is_rgb else _unit(tags),
        icc_profile=profile,
        dropped=("the rest of the DICOM header", *unfit, *_unused(tags)),
    )


def pixel_size(tags: Tags) -> PixelSize | None:
    for keyword in _SPACINGS:
        if len(spacing := tags.numbers(keyword)) == 2 and min(spacing) > 0:
            return PixelSize(spacing[1], spacing[0], MILLIMETRE)  # That of the rows comes first.
    return _ultrasound_pixel_size(tags.items("SequenceOfUltrasoundRegions"))


def _ultrasound_pixel_size(regions: list[Tags]) -> PixelSize | None:
    """Only where one size holds for all regions. A trace over time has none."""
    sizes = set()
    for region in regions:
        if any(region.number(f"PhysicalUnits{axis}Direction") != _CENTIMETRES for axis in "XY"):
            return None
        x, y = (10 * abs(region.number(f"PhysicalDelta{axis}")) for axis in "XY")
        sizes.add(PixelSize(x, y, MILLIMETRE) if x and y else None)
    return sizes.pop() if len(sizes) == 1 else None


def _aspect(tags: Tags) -> float | None:
    ratio = tags.numbers("PixelAspectRatio")
    return ratio[1] / ratio[0] if len(ratio) == 2 and 0 < min(ratio) < max(ratio) else None


def _name(tags: Tags) -> str:
    """Such as CT 3. A series' description is free text, and may name the patient."""
    modality, number = tags.code("Modality"), tags.numbers("SeriesNumber")
    words = [modality] if re.fullmatch(r"[A-Z]{2,8}", modality) else []
    return " ".join([*words, *(f"{each:.0f}" for each in number[:1])])


def _window(tags: Tags) -> tuple[float, float] | None:
    centre, width = tags.number("WindowCenter"), tags.number("WindowWidth")
    if width <= 0 or not tags.numbers("WindowCenter"):
        return None
    # The standard's default function ends one value early, which leaves nothing of a narrow window.
    ends_early = tags.code("VOILUTFunction") in ("", "LINEAR") and width >= 2
    return centre - width / 2, centre + width / 2 - ends_early


def _unit(tags: Tags) -> str:
    if stated := tags.code("Units") or tags.code("DoseUnits") or tags.code("RescaleType"):
        return _UNITS.get(stated, "")
    is_ct = tags.code("Modality") == "CT" and "LOCALIZER" not in tags.code("ImageType")
    return "HU" if is_ct and tags.numbers("RescaleIntercept") else ""


def _unused(tags: Tags) -> list[str]:
    found = {
        "the overlay": tags.has_overlay,
        "the display curve (VOI LUT)": tags.has("VOILUTSequence"),
        "the mapping to real-world values": tags.has("RealWorldValueMappingSequence"),
    }
    return [name for name, is_there in found.items() if is_there]
