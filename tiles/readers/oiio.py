"""PNG, JPEG and whatever else OpenImageIO reads."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import OpenImageIO as oiio

from tileloupe.tiles.errors import ImageError
from tileloupe.tiles.readers import jpeg
from tileloupe.tiles.readers.decoded import Decoded, refuse_oversize, straighten_alpha

_PREMULTIPLIED_FORMATS = ("openexr",)


def read(path: Path) -> Decoded:
    try:
        str(path).encode()
    except UnicodeEncodeError:  # OpenImageIO takes only names that are valid UTF-8.
        with TemporaryDirectory() as folder:
            link = Path(folder, "image" + path.suffix.encode(errors="ignore").decode())
            link.symlink_to(path.absolute())
            return _read(link)
    return _read(path)


def _read(path: Path) -> Decoded:
    hints = oiio.ImageSpec()
    hints.attribute("oiio:UnassociatedAlpha", 1)
    file = oiio.ImageInput.open(str(path), hints)
    if file is None:
        raise ImageError(_explain(oiio.geterror()))
    try:
        spec = file.spec()
        refuse_oversize((spec.height, spec.width, spec.nchannels), spec.format.size())
        pixels = file.read_image(0, 0, 0, spec.nchannels, spec.format)
        complaint = file.geterror()
        if pixels is None or (complaint and not jpeg.is_harmless(complaint, path)):
            raise ImageError(_explain(complaint))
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
