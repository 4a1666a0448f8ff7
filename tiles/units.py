"""Units of length and time, as files spell them."""

MICROMETRE = "\N{MICRO SIGN}m"
METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, MICROMETRE: 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
METRES |= {"km": 1e3, "in": 0.0254, "ft": 0.3048}
_BY_THOUSANDS = ("km", "m", "mm", MICROMETRE, "nm", "pm")
TIMES = ("ns", "\N{MICRO SIGN}s", "ms", "s", "min", "h", "d")
_SPELLINGS = {
    **dict.fromkeys(
        ("um", "micron", "microns", "\\u00b5m", "\N{GREEK SMALL LETTER MU}m"), MICROMETRE
    ),
    **dict.fromkeys(("micrometer", "micrometre"), MICROMETRE),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("meter", "metre"), "m"),
    **{"inch": "in", "msec": "ms", "hour": "h"},
}


def plain_unit(unit: str) -> str:
    return _SPELLINGS.get(unit.strip().lower(), unit.strip())


def convert(length: float, unit: str, wanted: str) -> float:
    """A length in an unknown unit stays as it is."""
    unit, wanted = plain_unit(unit), plain_unit(wanted)
    if unit == wanted or not {unit, wanted} <= METRES.keys():
        return length
    return length * METRES[unit] / METRES[wanted]


def readable_length(length: float, unit: str) -> str:
    """2000 nm becomes 2 µm. A unit that is not metric stays."""
    if unit in _BY_THOUSANDS:
        fitting = (each for each in _BY_THOUSANDS if convert(length, unit, each) > 0.9999)
        wanted = next(fitting, _BY_THOUSANDS[-1])
        length, unit = convert(length, unit, wanted), wanted
    return f"{length:.6g} {unit}"
