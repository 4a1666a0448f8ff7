"""PNG and EXR, through OpenImageIO."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.pixels import Pixels
from tileloupe.tiles.readers import exr_channels, read_contents
from tileloupe.tiles.readers.convert import colour_of
from tileloupe.tiles.writers.base import RowWriter, Target

_TYPES = {"float16": "half", "float32": "float"}
_LONGEST_EXR_NAME = 255


class _OiioWriter(RowWriter):
    plug_in: ClassVar[str]

    def __init__(self, path: Path, targets: Sequence[Target], compression: str, name: str) -> None:
        super().__init__(path, targets, compression, name)
        (target,) = targets
        layout, self._path = target.format, path
        spec = oiio.ImageSpec(
            target.width,
            target.height,
            layout.channels,
            _TYPES.get(layout.dtype.name, layout.dtype.name),
        )
        spec.alpha_channel = layout.channels - 1 if layout.has_alpha else -1
        spec.attribute("oiio:UnassociatedAlpha", 1)
        if profile := target.metadata.icc_profile:
            kind = oiio.TypeDesc(f"uint8[{len(profile)}]")
            spec.attribute("ICCProfile", kind, np.frombuffer(profile, np.uint8))
        self.describe(spec, target, compression)
        self._output = cast(Any, oiio.ImageOutput.create(self.plug_in))
        self._check(self._output.open(str(path), spec))

    def describe(self, spec: Any, target: Target, compression: str) -> None:
        """Add what the format needs."""

    def write_rows(self, top: int, rows: Pixels) -> None:
        self._check(self._output.write_scanlines(top, top + len(rows), 0, rows))

    def finish(self) -> None:
        self._check(self._output.close())
        # A write that fails while the codec empties its buffers goes unreported.
        try:
            read_contents(self._path, decode_limit=2**62).close()
        except ImageError:
            self._check(False)

    def _check(self, succeeded: bool) -> None:
        complaint = self._output.geterror()
        if succeeded and not complaint:
            return
        # The codec does not pass the system's reason on, so ask for it with one more write.
        with self._path.open("ab", buffering=0) as file:
            for _ in range(2):
                file.write(bytes(2**16))
            os.fsync(file.fileno())
        raise OSError(complaint.partition("\n")[0] or "it came out incomplete")

    def close(self) -> None:
        self._output.close()
        self._output.geterror()


class PngWriter(_OiioWriter):
    plug_in = "png"

    def describe(self, spec: Any, target: Target, compression: str) -> None:
        spec.attribute("oiio:ColorSpace", "unknown")  # Or it would be labelled sRGB.


class ExrWriter(_OiioWriter):
    plug_in = "openexr"

    def describe(self, spec: Any, target: Target, compression: str) -> None:
        spec.attribute("compression", compression)
        spec.channelnames = names = _exr_names(target)
        described = exr_channels.description(names, target.format.has_alpha)
        spec.attribute(exr_channels.ATTRIBUTE, described)

    def write_rows(self, top: int, rows: Pixels) -> None:
        if self.targets[0].format.has_alpha:  # The format's colours are premultiplied.
            colour, alpha = colour_of(rows), rows[..., -1:]
            with np.errstate(all="ignore"):
                np.multiply(colour, alpha, out=colour, where=alpha > 0)
        super().write_rows(top, rows)


def _exr_names(target: Target) -> list[str]:
    layout, own = target.format, target.metadata.channel_names
    count = layout.colour_channels
    are_distinct = len(set(own)) == len(own) == layout.channels
    if are_distinct and all(0 < len(name.encode()) <= _LONGEST_EXR_NAME for name in own):
        return list(own)
    # The format sorts channels by name, so numbers are padded.
    names = [f"channel{number:0{len(str(count))}}" for number in range(count)]
    if count == 1 or target.metadata.is_rgb:
        names[:3] = "Y" if count == 1 else "RGB"
    return [*names, *["A"] * layout.has_alpha]
