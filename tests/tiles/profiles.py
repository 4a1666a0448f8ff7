"""ICC profiles and primaries, with what Pillow and the published matrices make of them."""

import struct
from io import BytesIO

import imagecodecs
import numpy as np
import tifffile
from PIL import Image, ImageCms

from tests.support import write_exr

ACES_AP0 = 0.7347, 0.2653, 0.0, 1.0, 0.0001, -0.077, 0.32168, 0.33767
REC_709 = 0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329
REC_2020 = 0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329
XYZ = 1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3
TO_SRGB = {
    # OpenColorIO's ACES configuration, ITU-R BT.2407 and CSS Color 4.
    ACES_AP0: [
        (2.52169, -1.13413, -0.38756),
        (-0.27648, 1.37272, -0.09624),
        (-0.01538, -0.15298, 1.16835),
    ],
    REC_2020: [(1.6605, -0.5876, -0.0728), (-0.1246, 1.1329, -0.0083), (-0.0182, -0.1006, 1.1187)],
    XYZ: [
        (3.24097, -1.53738, -0.49861),
        (-0.96924, 1.87597, 0.04156),
        (0.05563, -0.20398, 1.05697),
    ],
}


def matrix_profile(primaries, gamma):
    *colours, white = ((x, y, 1) for x, y in np.reshape(primaries, (4, 2)))
    return imagecodecs.cms_profile(
        "rgb", whitepoint=white, primaries=np.ravel(colours).tolist(), gamma=gamma
    )


def scanner_profile(side=17):
    """A table from RGB to Lab that no matrix gives, as a slide scanner has."""
    red, green, blue = np.meshgrid(*[np.linspace(0, 1, side)] * 3, indexing="ij")
    lightness = (0.3 * red + 0.55 * green + 0.15 * blue) ** 0.9
    a, b = 70 * (red - green) * (1 - 0.4 * blue), 35 * (red + green - 2 * blue)
    lab = np.stack([lightness * 0xFF00, (a + 128) * 256, (b + 128) * 256], axis=-1)
    straight = struct.pack(">6H", *[0, 0xFFFF] * 3)
    table = b"mft2" + bytes([0, 0, 0, 0, 3, 3, side, 0]) + _fixed(np.eye(3))
    table += struct.pack(">2H", 2, 2) + straight + np.rint(lab).astype(">u2").tobytes() + straight
    d50 = _fixed([0.9642, 1, 0.8249])
    white = b"XYZ \0\0\0\0" + d50
    tags = struct.pack(">I4s2I4s2I", 2, b"wtpt", 156, len(white), b"A2B0", 176, len(table))
    header = struct.pack(">I4xI12s12x4s28x", 176 + len(table), 0x02100000, b"scnrRGB Lab ", b"acsp")
    return (header + d50).ljust(128, b"\0") + tags + white + table


def _fixed(numbers):
    return np.rint(np.multiply(numbers, 65536)).astype(">i4").tobytes()


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
PROFILES = {
    "adobe": imagecodecs.cms_profile("adobergb"),
    "wide": matrix_profile(REC_2020, 1.8),
    "linear": matrix_profile(REC_2020, 1.0),
    "scanner": scanner_profile(),
    "grey": imagecodecs.cms_profile("gray", gamma=1.8),
}


def channels_for(name):
    return 1 if name == "grey" else 3


def write_profiled(path, samples, profile):
    photometric = "rgb" if samples.shape[2] == 3 else "minisblack"
    tifffile.imwrite(path, samples.squeeze(), photometric=photometric, iccprofile=profile)
    return path


def write_light(path, light, primaries, names="RGB"):
    planes = dict(zip(names, np.moveaxis(light, 2, 0), strict=True))
    return write_exr(path, planes, chromaticities=("float[8]", tuple(map(float, primaries))))


def by_pillow(samples, profile):
    """Without Little CMS's short cuts for 8 bits, which are some levels out in dark colours."""
    picture = Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
    converted = ImageCms.profileToProfile(
        picture, BytesIO(profile), BytesIO(SRGB), outputMode="RGB", flags=ImageCms.Flags.NOOPTIMIZE
    )
    return np.asarray(converted).astype(int)
