"""The header of a JPEG XL codestream (ISO/IEC 18181-1), which imagecodecs does not hand over."""

from dataclasses import dataclass
from typing import NamedTuple

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.raw import CUT_OFF
from tileloupe.tiles.series import Size

ALPHA, BLACK = 0, 4
_SPOT_COLOUR, _FILTER_ARRAY = 2, 5
_GREY, _XYB = 1, 2
_D65 = _SRGB_PRIMARIES = 1
_LINEAR, _SRGB_TRANSFER = 8, 13
_RATIOS = (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)


class ExtraChannel(NamedTuple):
    """A channel beyond grey or red, green and blue."""

    kind: int = ALPHA
    is_associated: bool = False


@dataclass
class CodestreamHeader:
    """The defaults are the format's own."""

    size: Size
    orientation: int = 1
    is_animated: bool = False
    is_float: bool = False
    bits: int = 8
    extra_channels: tuple[ExtraChannel, ...] = ()
    is_grey: bool = False
    is_linear: bool = False
    """Whether the decoder gives linear light with sRGB's primaries."""
    needs_profile: bool = False
    """Whether it gives neither that nor sRGB."""


class _Bits:
    """Fields of any length, with the lowest bit first."""

    def __init__(self, content: bytes) -> None:
        self._rest, self._count = int.from_bytes(content, "little"), 8 * len(content)

    def take(self, count: int) -> int:
        if count > self._count:
            raise ImageError(CUT_OFF)
        value = self._rest & (1 << count) - 1
        self._rest, self._count = self._rest >> count, self._count - count
        return value

    def flag(self) -> bool:
        return bool(self.take(1))

    def number(self, *codings: int | tuple[int, int]) -> int:
        """Two bits choose among four codings, each a value or a count of bits and an offset."""
        coding = codings[self.take(2)]
        return coding if isinstance(coding, int) else self.take(coding[0]) + coding[1]

    def choice(self) -> int:
        return self.number(0, 1, (4, 2), (6, 18))


def read_header(codestream: bytes) -> CodestreamHeader:
    bits = _Bits(codestream[2:])
    header = CodestreamHeader(_size(bits))
    if bits.flag():
        return header
    if bits.flag():
        header.orientation = bits.take(3) + 1
        if bits.flag():
            _size(bits)
        if bits.flag():
            _skip_preview(bits)
        header.is_animated = bits.flag()
        if header.is_animated:
            _skip_timing(bits)
    header.is_float, header.bits = _depth(bits)
    bits.take(1)
    count = bits.number(0, 1, (4, 2), (12, 1))
    header.extra_channels = tuple(_extra_channel(bits) for _ in range(count))
    is_xyb = bits.flag()
    if not bits.flag():
        _read_colour(bits, header, is_xyb)
    return header


def _size(bits: _Bits) -> Size:
    is_small = bits.flag()

    def side() -> int:
        return 8 * bits.take(5) + 8 if is_small else bits.number((9, 1), (13, 1), (18, 1), (30, 1))

    height, ratio = side(), bits.take(3)
    return height * _RATIOS[ratio - 1][0] // _RATIOS[ratio - 1][1] if ratio else side(), height


def _skip_preview(bits: _Bits) -> None:
    codings = (16, 32, (5, 1), (9, 33)) if bits.flag() else ((6, 1), (8, 65), (10, 321), (12, 1345))
    bits.number(*codings)
    if not bits.take(3):
        bits.number(*codings)


def _skip_timing(bits: _Bits) -> None:
    bits.number(100, 1000, (10, 1), (30, 1))
    bits.number(1, 1001, (8, 1), (10, 1))
    bits.number(0, (3, 0), (16, 0), (32, 0))
    bits.take(1)


def _depth(bits: _Bits) -> tuple[bool, int]:
    if not bits.flag():
        return False, bits.number(8, 10, 12, (6, 1))
    depth = bits.number(32, 16, 24, (6, 1))
    bits.take(4)
    return True, depth


def _extra_channel(bits: _Bits) -> ExtraChannel:
    if bits.flag():
        return ExtraChannel()
    kind = bits.choice()
    _depth(bits)
    bits.number(0, 3, 4, (3, 1))
    bits.take(8 * bits.number(0, (4, 0), (5, 16), (10, 48)))  # Its name.
    if kind == _SPOT_COLOUR:
        bits.take(64)
    if kind == _FILTER_ARRAY:
        bits.number(1, (2, 0), (4, 3), (8, 19))
    return ExtraChannel(kind, kind == ALPHA and bits.flag())


def _read_colour(bits: _Bits, header: CodestreamHeader, is_xyb: bool) -> None:
    has_profile, space = bits.flag(), bits.choice()
    header.is_grey = space == _GREY
    if has_profile:
        # From the lossy colour space, libjxl does not convert to a profile, but to linear sRGB.
        header.is_linear, header.needs_profile = is_xyb, not is_xyb
        return
    is_like_srgb = space != _XYB and bits.choice() == _D65
    is_like_srgb = is_like_srgb and (header.is_grey or bits.choice() == _SRGB_PRIMARIES)
    transfer = bits.choice() if is_like_srgb and not bits.flag() else None
    header.is_linear = transfer == _LINEAR
    header.needs_profile = transfer not in (_LINEAR, _SRGB_TRANSFER)
