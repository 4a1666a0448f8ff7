"""Units of length and time, as files spell them."""

import re
import unicodedata

MICROMETRE = "\N{MICRO SIGN}m"
METRES = {"pm": 1e-12, "Å": 1e-10, "nm": 1e-9, MICROMETRE: 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0}
METRES |= {"km": 1e3, "in": 0.0254, "ft": 0.3048}
_BY_THOUSANDS = ("km", "m", "mm", MICROMETRE, "nm", "pm")
TIMES = ("ns", "\N{MICRO SIGN}s", "ms", "s", "min", "h", "d")
_PREFIXES = {"pico": "p", "nano": "n", "micro": "\N{MICRO SIGN}", "milli": "m", "centi": "c"}
_PREFIXES |= {"kilo": "k", "": ""}
_SPELLINGS = {
    **{
        f"{prefix}{metre}": f"{letter}m"
        for prefix, letter in _PREFIXES.items()
        for metre in ("metre", "metres", "meter", "meters")
    },
    **dict.fromkeys(("um", "micron", "microns", "\N{GREEK SMALL LETTER MU}m"), MICROMETRE),
    **dict.fromkeys(("angstrom", "angstroms", "ångström"), "Å"),
    **dict.fromkeys(("sec", "second", "seconds"), "s"),
    **dict.fromkeys(("us", "usec", "\N{GREEK SMALL LETTER MU}s"), "\N{MICRO SIGN}s"),
    **{f"{prefix}second": f"{_PREFIXES[prefix]}s" for prefix in ("nano", "micro", "milli")},
    **{"minute": "min", "day": "d", "foot": "ft"},
    **{"inch": "in", "inches": "in", "msec": "ms", "hour": "h", "hr": "h"},
}


def unescaped(text: str) -> str:
    """With Java's escapes undone, as ImageJ writes them, and one form for each letter."""
    halves = re.sub(r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), text)
    # Java writes a rare character as two escapes.
    whole = halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", whole)


def plain_unit(unit: str) -> str:
    unit = unescaped(unit).strip()
    return _SPELLINGS.get(unit.lower(), unit)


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
