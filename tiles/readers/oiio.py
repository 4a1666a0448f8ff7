"""PNG, JPEG and whatever else OpenImageIO reads."""

from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers.decoded import Decoded, refuse_oversize, straighten_alpha

_PREMULTIPLIED_FORMATS = ("openexr",)


def read(path: Path) -> Decoded:
    # A cut-off JPEG must fail rather than be filled with grey.
    oiio.attribute("imageinput:strict", 1)
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), hints)
    if file is None:
        raise ImageError(_explain(oiio.geterror()))
    try:
        spec = file.spec()
        refuse_oversize((spec.height, spec.width, spec.nchannels), spec.format.size())
        pixels = file.read_image(0, 0, 0, spec.nchannels, spec.format)
        if pixels is None or file.has_error:
            raise ImageError(_explain(file.geterror()))
        premultiplied = file.format_name() in _PREMULTIPLIED_FORMATS
    finally:
        file.close()
        file.geterror()  # An error that nobody fetched is printed at exit.
    pixels = np.reshape(pixels, (-1, spec.height, spec.width, spec.nchannels))[0]
    has_alpha = spec.nchannels > 1 and spec.alpha_channel == spec.nchannels - 1
    if has_alpha and premultiplied:
        pixels = straighten_alpha(pixels)
    return Decoded(pixels, has_alpha, spec.get_int_attribute("Orientation", 1))


def _explain(message: str) -> str:
    if "could not find a format reader" in message or not message:
        return "it is not an image in a known format, such as PNG, JPEG or TIFF"
    return f"it is damaged, cut off or not an image ({message.splitlines()[0]})"
