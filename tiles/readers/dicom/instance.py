"""One DICOM file that holds an image, and the values of its frames."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import PixelFormat, Pixels
from tileloupe.tiles.readers.dicom.header import Header, Tags
from tileloupe.tiles.readers.dicom.samples import PALETTE, StoredFrames, standard_name
from tileloupe.tiles.readers.raw import CUT_OFF
from tileloupe.tiles.readers.scaling import Scaling, scaled_format

_COLOURS = "Red", "Green", "Blue"


class NoImage(ImageError):
    """A DICOM file is a report, a plan or something else without pixels."""


class Table(NamedTuple):
    """A palette or a modality look-up table. Samples beyond its ends get the nearest entry."""

    first: int
    entries: Pixels
    """Shaped (entries, channels)."""

    def applied(self, samples: Pixels) -> Pixels:
        return self.entries.take(samples[..., 0].astype(np.intp) - self.first, 0, mode="clip")


class Instance:
    """A file with one or more frames. Making it raises ImageError."""

    def __init__(self, header: Header) -> None:
        if not header.pixels:
            raise _without_pixels(header)
        self.samples = StoredFrames(header, header.pixels)
        self.tags = header.tags.with_groups(header.tags.first("SharedFunctionalGroupsSequence"))
        self.table = _table(self.tags, self.samples)
        self.scaling = self.scaling_in(self.tags)

    @property
    def kind(self) -> tuple[object, ...]:
        """What the files of one series have in common."""
        samples = self.samples
        return (
            self.tags.code("SeriesInstanceUID"),
            samples.photometric if samples.channels == 1 else "RGB",
            self.table.entries.dtype if self.table else None,
            samples.dtype.kind == "f",
        )

    def frame_tags(self) -> list[Tags]:
        """For each frame, the file's tags and that frame's own."""
        groups = self.tags.items("PerFrameFunctionalGroupsSequence")
        if 0 < len(groups) < self.samples.frames:
            raise ImageError("it is damaged: its header describes only some of its frames")
        own = [self.tags.with_groups(each) for each in groups[: self.samples.frames]]
        return own or [self.tags] * self.samples.frames

    def scaling_in(self, tags: Tags) -> Scaling:
        if self.table or self.samples.channels > 1:
            return Scaling()
        slope = tags.vital_number("DoseGridScaling", 0) or tags.vital_number("RescaleSlope", 1)
        return Scaling(slope, tags.vital_number("RescaleIntercept", 0))

    def values(self, frame: int, scaling: Scaling, layout: PixelFormat) -> Pixels:
        samples = self.samples.frame(frame)
        return self.table.applied(samples) if self.table else scaling.applied(samples, layout.dtype)


def format_of(members: Sequence[tuple[Instance, Scaling]]) -> PixelFormat:
    """One that holds the values of all these files, which are of one kind."""
    first = members[0][0]
    if first.table:
        return PixelFormat.of_type(first.table.entries.dtype, first.table.entries.shape[1])
    stored = np.result_type(*{each.samples.dtype for each, _ in members})
    # Beside signed samples, unsigned ones take a bit more.
    bits = max(each.samples.bits + (each.samples.dtype.kind != stored.kind) for each, _ in members)
    # PET scanners give an empty slice the slope 0.
    scalings = {Scaling(slope or 1, intercept) for _, (slope, intercept) in members}
    return scaled_format(stored, scalings, first.samples.channels, bits)


def _without_pixels(header: Header) -> ImageError:
    name = standard_name(header.sop_class).partition(" Storage")[0]
    if name == "Media":
        return NoImage("it is a DICOMDIR, which only lists files; open a folder of those")
    has_size = header.tags.has("Rows") and "Spectroscopy" not in name
    if has_size or "Image" in name or not header.tags.has("SOPClassUID"):
        return ImageError(CUT_OFF)
    name = f"a structured report ({name})" if name.endswith(" SR") else name
    return NoImage(f"it is DICOM with no image: {name or 'a private kind of object'}")


def _table(tags: Tags, samples: StoredFrames) -> Table | None:
    if samples.photometric == PALETTE:
        descriptor = tags.numbers("RedPaletteColorLookupTableDescriptor")
        keywords = [f"{colour}PaletteColorLookupTableData" for colour in _COLOURS]
    elif samples.channels == 1 and (tags := tags.first("ModalityLUTSequence")).has("LUTData"):
        descriptor, keywords = tags.numbers("LUTDescriptor"), ["LUTData"]
    else:
        return None
    is_plain = all(map(tags.content, keywords))
    is_segmented = samples.photometric == PALETTE and tags.has(f"Segmented{keywords[0]}")
    if len(descriptor) != 3 or not (is_plain or is_segmented):
        raise ImageError("it is damaged: its look-up table is incomplete")
    count, first, bits = (int(each) % 2**16 for each in descriptor)
    count = count or 2**16
    if samples.dtype.kind == "i" and first >= 2**15:
        first -= 2**16
    if not is_plain:
        return Table(first, _segmented_palette(tags, keywords, count, bits))
    entries = np.stack([tags.words(keyword) for keyword in keywords])
    if entries.shape[1] < count:  # Each word holds two entries.
        entries = entries.astype("<u2").view(np.uint8)
    elif bits <= 8 and entries.max() <= 255:
        entries = entries.astype(np.uint8)
    return Table(first, np.ascontiguousarray(entries[:, :count].T))


def _segmented_palette(tags: Tags, keywords: list[str], count: int, bits: int) -> Pixels:
    palette = Dataset()
    palette.set_original_encoding(is_implicit_vr=False, is_little_endian=True)
    palette.add_new("RedPaletteColorLookupTableDescriptor", "US", [count % 2**16, 0, bits])
    for keyword in (f"Segmented{each}" for each in keywords):
        palette.add_new(keyword, "OW", tags.words(keyword).astype("<u2").tobytes())
    return apply_color_lut(np.arange(count), palette)
