"""What has been read of one series so far, and what has been used up in doing so."""

import math
import struct
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tifffile import RESUNIT, TiffFile, TiffPage

from tileloupe.tiles.metadata import CHANNEL_AXIS, Metadata, PixelSize, Spacing
from tileloupe.tiles.readers.tiff.page import PageConversion
from tileloupe.tiles.readers.tiff.structure import Pyramid
from tileloupe.tiles.units import MICROMETRE, convert, plain_unit

# Metadata that cannot be understood is no reason to refuse the pixels. XML's error is SyntaxError.
unless_malformed = suppress(
    *(ValueError, TypeError, LookupError, ArithmeticError, AttributeError),
    *(SyntaxError, OSError, struct.error),
)
_MOST_LISTED = 8


class Findings:
    """The metadata that has been read of one series so far.

    The dialects write into it in turn, and the first to state a field decides it.
    """

    def __init__(self, file: TiffFile, path: Path, pyramid: Pyramid) -> None:
        self.file, self.path, self.pyramid = file, path, pyramid
        self.page = pyramid.levels[0].keyframe
        self.conversion = PageConversion(self.page)
        self.format = self.conversion.format()
        self.metadata = Metadata(
            pyramid.name, is_rgb=self.conversion.is_rgb, coding=self.conversion.coding
        )
        self.bit_depth: int | None = None
        self.other_files: tuple[Path, ...] = ()
        self.used_tags: set[int] = set()
        self.used_descriptions: set[str] = set()
        """A page may have several. Those that no dialect uses are plain text."""
        self.has_maker_notes = False
        """Whether one phrase already reports all that an instrument wrote, on every page."""

    @property
    def channels(self) -> int:
        """Those that are shown together: a pixel's colour samples, or else the C planes."""
        if self.format.channels > 1:
            return self.format.colour_channels
        return dict(self.pyramid.axes).get(CHANNEL_AXIS, 1)

    def state(self, **fields: Any) -> None:
        """Fill those fields of the metadata that are still empty."""
        new = {name: v for name, v in fields.items() if v and not getattr(self.metadata, name)}
        self.metadata = replace(self.metadata, **new)

    def add_text(self, keyword: str, text: str) -> None:
        texts = dict(self.metadata.texts)
        if text.strip():
            texts[keyword] = f"{texts[keyword]}\n{text}" if keyword in texts else text
            self.metadata = replace(self.metadata, texts=tuple(texts.items()))

    def drop(self, phrase: str, items: Iterable[str] | None = None) -> None:
        """Report a loss. With `items`, only if there are any, and with their names."""
        if items is not None:
            if not (names := list(dict.fromkeys(items))):
                return
            if len(names) > _MOST_LISTED:
                names[_MOST_LISTED - 1 :] = [f"and {len(names) - _MOST_LISTED + 1} more"]
            phrase = f"{phrase} ({', '.join(names)})"
        # Names come from the file, and the phrase goes to a terminal.
        phrase = "".join(each if each.isprintable() else "?" for each in phrase)
        if phrase not in self.metadata.dropped:
            self.metadata = replace(self.metadata, dropped=(*self.metadata.dropped, phrase))

    def planes(self) -> list[TiffPage]:
        """The full-resolution pages. Each may have to be parsed, so this is for a few only."""
        return [page.aspage() for page in self.pyramid.levels[0].pages]


def pixel_size(x: Any, y: Any, unit: str) -> PixelSize:
    """Raises ValueError for sides that no pixel can have."""
    return PixelSize(_positive(x), _positive(y), plain_unit(unit))


def in_micrometres(x: Any, y: Any, unit: str) -> PixelSize:
    x, y = (convert(float(side), unit, MICROMETRE) for side in (x, y))
    return pixel_size(x, y, MICROMETRE)


def spacing(size: Any, unit: str) -> Spacing:
    """A stack that was taken downwards states a negative one."""
    return Spacing(_positive(abs(float(size))), plain_unit(unit))


def _positive(size: Any) -> float:
    if not 0 < float(size) < math.inf:
        raise ValueError(f"{size} is no size")
    # A change of unit leaves noise in the last digits.
    return float(f"{float(size):.14g}")


def resolution(page: TiffPage) -> tuple[float, float]:
    """Pixels to the resolution's unit, across and down."""
    across, down = (page.tags.valueof(name, (1, 1)) for name in ("XResolution", "YResolution"))
    return _positive(across[0] / across[1]), _positive(down[0] / down[1])


def size_from_resolution(page: TiffPage) -> PixelSize | None:
    """For the dialects that state their pixel size in this way. All of them use centimetres."""
    across, down = resolution(page)
    if page.tags.valueof("ResolutionUnit") != RESUNIT.CENTIMETER or across == down == 1:
        return None
    return in_micrometres(1 / across, 1 / down, "cm")
