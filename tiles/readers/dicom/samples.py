"""Decoding a file's frames into their stored samples, with colour as RGB."""

import re
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels.utils import get_j2k_parameters

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers.dicom.fragments import Fragments
from tileloupe.tiles.readers.dicom.header import UNDEFINED_LENGTH, Header, PixelElement
from tileloupe.tiles.readers.raw import CUT_OFF, FileBytes

PALETTE, MIN_IS_WHITE = "PALETTE COLOR", "MONOCHROME1"
_SAMPLE_COUNTS = dict.fromkeys((MIN_IS_WHITE, "MONOCHROME2", PALETTE), 1)
_SAMPLE_COUNTS |= dict.fromkeys(("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"), 3)
_RETIRED_COLOURS = "HSV", "ARGB", "CMYK", "YBR_PARTIAL_422", "YBR_PARTIAL_420"
_RGB_FROM_YBR = np.array([(1, 1, 1), (0, -0.344136, 1.772), (1.402, -0.714136, 0)], np.float32)
_JPEG_SCAN, _JPEG_END, _JPEG_LS_FRAME = b"\xff\xda", b"\xff\xd9", b"\xff\xf7"
_MARKED_AS_YBR = re.compile(rb"JFIF\0|Adobe.{6}\x01", re.DOTALL)
_NOT_AS_STATED = "it is damaged: its pixels are not what its header says"


class StoredFrames:
    """The frames of one file. Making it raises ImageError if they are cut off or unsupported."""

    def __init__(self, header: Header, element: PixelElement) -> None:
        tags, self._source, self._element = header.tags, header.source, element
        self._decode = _decoder(header.syntax)
        self.size = int(tags.number("Columns")), int(tags.number("Rows"))
        self.channels = int(tags.number("SamplesPerPixel", 1))
        self.frames = int(tags.vital_number("NumberOfFrames", 1)) or 1
        self.photometric = tags.code("PhotometricInterpretation") or "MONOCHROME2"
        self._shape = self.size[1], self.size[0], self.channels
        self._allocated = int(tags.number("BitsAllocated"))
        self._refuse_unsupported()
        kind = "f" if element.is_float else "i" if tags.number("PixelRepresentation") else "u"
        self.dtype: np.dtype[Any] = np.dtype(f"{kind}{max(self._allocated // 8, 1)}")
        stored = int(tags.number("BitsStored"))
        self.bits = stored if 0 < stored < self._allocated else 8 * self.dtype.itemsize
        low_bits = int(tags.number("HighBit")) + 1 - self.bits
        self._low_bits = low_bits if 0 < low_bits <= self._allocated - self.bits else 0
        self._is_planar = tags.number("PlanarConfiguration") == 1
        self._is_big_endian = header.syntax == uid.ExplicitVRBigEndian
        self._is_ybr = self.photometric in ("YBR_FULL", "YBR_FULL_422")
        self._fragments = None
        if self._decode and isinstance(self._source, FileBytes):
            table = tags.content("ExtendedOffsetTable")
            self._fragments = Fragments(self._source, element.start, self.frames, table)
        self._refuse_cut_off()

    def frame(self, index: int) -> Pixels:
        if not (self._decode and self._fragments):
            return self._native(index)
        return self._decode(self, self._fragments.frame(index))

    def _refuse_unsupported(self) -> None:
        if self.photometric in _RETIRED_COLOURS:
            raise ImageError(f"its colours are {self.photometric}, which tileloupe does not read")
        if min(self._shape) < 1 or self.frames < 1 or not self._allocated:
            raise ImageError("it is damaged: its header gives no usable size")
        if _SAMPLE_COUNTS.get(self.photometric) != self.channels:
            raise ImageError("its samples are neither grey, a palette's, RGB nor YBR")
        if self._allocated not in (8, 16, 32, 64) and (self._allocated != 1 or self._decode):
            raise ImageError(
                f"its samples are packed in {self._allocated} bits, which tileloupe does not read"
            )

    def _refuse_cut_off(self) -> None:
        if self._fragments:
            self._fragments.refuse_cut_off()
            return
        needed = -(-self.frames * self._frame_bits // 8)
        if self._element.length == UNDEFINED_LENGTH:
            raise ImageError("it is damaged: its pixels are compressed, but it does not say how")
        if self._element.length < needed:
            raise ImageError("it is damaged: it has fewer pixels than its header says")
        if isinstance(self._source, FileBytes) and self._element.start + needed > self._source.size:
            raise ImageError(CUT_OFF)

    @property
    def _frame_bits(self) -> int:
        samples = 2 if self.photometric == "YBR_FULL_422" else self.channels
        return self.size[0] * self.size[1] * samples * self._allocated

    def _native(self, index: int) -> Pixels:
        # Big-endian words hold narrower samples in swapped pairs.
        is_swapped = self._is_big_endian and self._element.is_in_words and self._allocated <= 8
        unit = 2 if is_swapped else 1
        first, skipped = divmod(index * self._frame_bits, 8 * unit)
        count = -(-(skipped + self._frame_bits) // (8 * unit))
        content = self._source.read(self._element.start + first * unit, count * unit)
        octets = np.frombuffer(content, np.uint8)
        if is_swapped:
            octets = octets.view(np.uint16).byteswap().view(np.uint8)
        if self._allocated == 1:
            bits = np.unpackbits(octets, bitorder="little")[skipped : skipped + self._frame_bits]
            return (bits * np.uint8(255)).astype(self.dtype).reshape(self._shape)
        octets = octets[skipped // 8 : (skipped + self._frame_bits) // 8]
        samples = octets.view(self.dtype.newbyteorder(">" if self._is_big_endian else "<"))
        if self.photometric == "YBR_FULL_422":  # Two pixels are stored as Y, Y, Cb and Cr.
            samples = samples.reshape(-1, 4)[:, [0, 2, 3, 1, 2, 3]]
        elif self._is_planar:
            samples = samples.reshape(self.channels, -1).T
        return self._as_rgb(self._significant(samples, self.bits, self._low_bits))

    def _rle(self, content: bytes) -> Pixels:
        decoded = imagecodecs.dicomrle_decode(content, self.dtype)
        pixels = self.size[0] * self.size[1]
        planes = np.frombuffer(decoded, self.dtype).reshape(self.channels, -1)[:, :pixels]
        return self._as_rgb(self._significant(planes.T, self.bits, self._low_bits))

    def _lossy_jpeg(self, content: bytes) -> Pixels:
        """libjpeg converts YBR itself, and would take the unmarked RGB of slides for YBR too."""
        markers = content[: content.find(_JPEG_SCAN)]
        is_rgb = self.photometric == "RGB" and not _MARKED_AS_YBR.search(markers)
        samples = _jpeg(content, is_rgb)
        return self._significant(samples, self.bits if self.dtype.kind == "i" else self._allocated)

    def _lossless_jpeg(self, content: bytes) -> Pixels:
        return self._as_rgb(self._significant(_jpeg(content, self.channels == 3), self.bits))

    def _jpeg_ls(self, content: bytes) -> Pixels:
        samples = imagecodecs.jpegls_decode(content)
        if samples.shape == (3, *self._shape[:2]) != self._shape:
            samples = np.moveaxis(samples, 0, 2)
        precision = content[content.index(_JPEG_LS_FRAME) + 4]
        bits = min(precision, self.bits) if self.dtype.kind == "i" else self._allocated
        return self._as_rgb(self._significant(samples, bits))

    def _jpeg_2000(self, content: bytes) -> Pixels:
        """The codec undoes YBR_ICT and YBR_RCT. Where the signs differ, the header's counts."""
        samples = imagecodecs.jpeg2k_decode(content, planar=False)
        bits = self._allocated
        if samples.dtype.kind != self.dtype.kind:
            bits = int(get_j2k_parameters(content).get("precision", self.bits))
        return self._as_rgb(self._significant(samples, bits))

    def _significant(self, samples: Pixels, bits: int, low_bits: int = 0) -> Pixels:
        """Shaped as a frame, with only so many bits of each sample, and their sign."""
        is_misshapen = samples.ndim == 3 and samples.shape != self._shape
        if is_misshapen or samples.size != self.size[0] * self.size[1] * self.channels:
            raise ImageError(_NOT_AS_STATED)
        if samples.itemsize > self.dtype.itemsize:
            raise ImageError(_NOT_AS_STATED)
        samples = samples.astype(self.dtype, copy=False).reshape(self._shape)
        spare = self._allocated - bits
        if spare <= 0 or self.dtype.kind == "f":
            return samples
        if self.dtype.kind == "u" and not low_bits:
            masked: Pixels = samples & (2**bits - 1)
            return masked
        shifted: Pixels = samples << (spare - low_bits)
        shifted >>= spare
        return shifted

    def _as_rgb(self, samples: Pixels) -> Pixels:
        if not self._is_ybr:
            return samples
        half = 2 ** (self.bits - 1)
        rgb = (samples.reshape(-1, 3) - np.array([0, half, half], np.float32)) @ _RGB_FROM_YBR
        rgb += 0.5
        pixels: Pixels = rgb.clip(0, 2 * half - 1, out=rgb).astype(self.dtype)
        return pixels.reshape(self._shape)


_DECODERS: dict[str, Callable[[StoredFrames, bytes], Pixels] | None] = {
    **dict.fromkeys(uid.UncompressedTransferSyntaxes),
    **dict.fromkeys((uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit), StoredFrames._lossy_jpeg),
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1), StoredFrames._lossless_jpeg),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, StoredFrames._jpeg_ls),
    **dict.fromkeys((uid.JPEG2000Lossless, uid.JPEG2000), StoredFrames._jpeg_2000),
    **dict.fromkeys((uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K), StoredFrames._jpeg_2000),
    uid.RLELossless: StoredFrames._rle,
}


def standard_name(identifier: str) -> str:
    """Empty for an identifier that the standard does not list."""
    return uid.UID_dictionary.get(identifier, ("",))[0]  # type: ignore[attr-defined]


def _decoder(syntax: str) -> Callable[[StoredFrames, bytes], Pixels] | None:
    """None for uncompressed pixels."""
    if syntax not in _DECODERS:
        raise ImageError(
            f"it is DICOM in {standard_name(syntax) or 'a private or recent transfer syntax'}, "
            "which tileloupe does not read; save it uncompressed"
        )
    return _DECODERS[syntax]


def _jpeg(content: bytes, keeps_colours: bool) -> Pixels:
    if content.rfind(_JPEG_END) < content.find(_JPEG_SCAN):  # libjpeg would make up the rest.
        raise ImageError("it is damaged: a compressed frame is cut off")
    space = "RGB" if keeps_colours else None
    return imagecodecs.jpeg8_decode(content, colorspace=space, outcolorspace=space)
