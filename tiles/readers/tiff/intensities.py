"""Which pages hold measured intensities, and what a file says their values are."""

import math
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC, TiffPage

from tileloupe.tiles.pixels import Pixels

STRAIGHT_LINE = "0"
"""ImageJ's number for that calibration function."""
_INSTRUMENTS = (
    *("imagej", "ome", "lsm", "stk", "metaseries", "fluoview", "micromanager", "nih", "sis"),
    *("fei", "sem", "qpi", "scanimage", "mdgel", "andor", "tvips"),
)
_GEL_ENCODING, _GEL_SCALE = 33445, 33446
_GEL_POWERS = {2: 2, 128: 1}
_INTEGERS = np.uint8, np.int8, np.uint16, np.int16


def holds_intensities(page: TiffPage) -> bool:
    """Whether a palette or min-is-white only says how to show this page's samples."""
    if not isinstance(page.bitspersample, int):
        return False
    if page.photometric == PHOTOMETRIC.MINISWHITE and page.bitspersample > 8:
        return True
    if page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample < 8:
        return False
    first = page.parent.pages.first
    return page.samplesperpixel == 1 and any(getattr(first, f"is_{n}") for n in _INSTRUMENTS)


def imagej_notes(page: TiffPage) -> dict[str, str]:
    """The lines of the ImageJ description of this page's file, if it has one."""
    lines = (page.parent.pages.first.imagej_description or "").splitlines()
    pairs = (line.partition("=") for line in lines)
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}


def can_be_calibrated(page: TiffPage) -> bool:
    """ImageJ applies no function to 32-bit or RGB images."""
    is_narrow = page.dtype is not None and page.dtype.kind in "ui" and page.dtype.itemsize <= 2
    return is_narrow and page.bitspersample in range(8, 17) and page.samplesperpixel == 1


def value_table(page: TiffPage) -> Pixels | None:
    """The value of each stored sample, to be indexed by it. None where samples are values."""
    if not (curve := curve_of(page)):
        return None
    assert page.dtype is not None
    return _table(page.dtype.name, *curve)


def curve_of(page: TiffPage) -> tuple[float, float, int, bool] | None:
    """The calibration's offset, slope and power, and whether it clips at 0."""
    if not can_be_calibrated(page):
        return None
    assert page.dtype is not None
    notes, tags = imagej_notes(page), page.parent.pages.first.tags
    with suppress(ValueError, TypeError, LookupError, ArithmeticError):
        if notes.get("cf") == STRAIGHT_LINE:
            offset, slope = float(notes["c0"]), float(notes["c1"])
            if page.dtype.name == "int16":  # ImageJ makes such samples unsigned first.
                offset += 32768 * slope
            # ImageJ's measurements heed this at 8 bits only.
            clips = notes.get("zeroclip") == "true" and page.dtype.itemsize == 1
            return _checked(offset, slope, 1, clips)
        if page.parent.pages.first.is_mdgel:
            scale, power = tags.valueof(_GEL_SCALE), _GEL_POWERS[tags.valueof(_GEL_ENCODING)]
            return _checked(0, scale[0] / scale[1], power, False)
    return None


def _checked(
    offset: float, slope: float, power: int, clips: bool
) -> tuple[float, float, int, bool] | None:
    is_usable = slope and math.isfinite(offset + slope * 2.0**32)
    return (offset, slope, power, clips) if is_usable else None


@lru_cache(maxsize=8)
def _table(stored: str, offset: float, slope: float, power: int, clips: bool) -> Pixels:
    # Negative samples come last, where a negative index finds them.
    samples = np.arange(256 ** np.dtype(stored).itemsize).astype(stored)
    values = offset + slope * samples.astype(np.float64) ** power
    if clips:
        values = values.clip(min=0)
    steps = abs(slope) * np.maximum(np.abs(samples.astype(np.float64)), 1) ** (power - 1)
    return values.astype(_smallest_type(values, steps))


def _smallest_type(values: Pixels, steps: Pixels) -> Any:
    """Whole numbers stay exact. Fractions, which no float holds, stay within 1% of their step."""
    are_whole = (values == np.rint(values)).all()
    for dtype in _INTEGERS if are_whole else ():
        if np.iinfo(dtype).min <= values.min() and values.max() <= np.iinfo(dtype).max:
            return dtype
    with np.errstate(over="ignore"):
        errors = np.abs(values.astype(np.float32) - values)
    return np.float32 if (errors <= (0 if are_whole else steps / 100)).all() else np.float64
