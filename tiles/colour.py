"""From an image's own colours to sRGB's, by its ICC profile or its primaries.

Little CMS works out what a profile means. Its answers are kept as curves and a matrix, or else as a
cube, which `Conversion` and mosaic.glsl apply in the same way.
"""

import struct
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO

import numpy as np

from tileloupe.tiles.cicp import HDR_TRANSFERS, LINEAR_TRANSFER, ORDINARY_PRIMARIES
from tileloupe.tiles.metadata import Attribute, Metadata
from tileloupe.tiles.pixels import Pixels

CHROMATICITIES = "chromaticities"
XYZ_PRIMARIES = 1, 0, 0, 1, 0, 0, 1 / 3, 1 / 3
_SRGB_PRIMARIES = 0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329
_CODED_PRIMARIES = {
    9: (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329),  # Rec. 2020.
    12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.3127, 0.329),  # Display P3.
}
_BRADFORD = np.array(
    [(0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296)]
)
_CURVE_POINTS = 16 * 255 + 1  # Every 8-bit sample falls on one.
_CUBE_SIDE = 52
_PROBE = np.array([0, 4, 12, 32, 64, 112, 176, 255], np.float32) / 255
_SRGB_LEVELS = 2  # The many profiles that stand for sRGB differ from it by nearly this much.


@dataclass(frozen=True, eq=False)
class Conversion:
    """The way from samples between 0 and 1 to linear sRGB. Nothing in it is clipped to sRGB."""

    matrix: Pixels
    curves: Pixels | None = None
    """The light of red, green and blue at even steps, for the matrix. None for linear samples."""
    cube: Pixels | None = None
    """The result at even steps of red, green and blue, for a profile that is no matrix."""

    @property
    def is_linear(self) -> bool:
        return self.curves is None and self.cube is None

    def light_of(self, colours: Pixels) -> Pixels:
        if self.cube is not None:
            return _interpolated(self.cube, colours)
        if self.curves is not None:
            places = np.rint(colours * (len(self.curves) - 1)).astype(np.intp)
            colours = self.curves[places, np.arange(3)]
        light: Pixels = np.einsum("...j,ij->...i", colours, self.matrix)
        return light


@dataclass(frozen=True)
class ColourSpace:
    """What an image says of its colours. If it says nothing, they are sRGB's."""

    profile: bytes = field(default=b"", repr=False)
    chromaticities: bytes = b""
    """As EXR stores them: x and y of red, green, blue and white."""
    is_linear: bool = False
    code_points: bytes = b""
    """The numbers that ITU-T H.273 gives its primaries and its curve."""

    @classmethod
    def of(cls, metadata: Metadata) -> "ColourSpace":
        if profile := metadata.icc_profile:
            return cls(profile, is_linear=metadata.is_linear)
        for name, _, value in metadata.exr_attributes:
            if name == CHROMATICITIES and metadata.is_linear:
                return cls(chromaticities=value, is_linear=True)
        if codes := dict(metadata.png_chunks).get(b"cICP"):
            return cls(is_linear=metadata.is_linear, code_points=codes[:2].ljust(2, b"\2"))
        return UNSTATED

    @property
    def is_grey(self) -> bool:
        return self.profile[16:20] == b"GRAY"

    @property
    def conversion(self) -> Conversion | None:
        """None if the colours are sRGB's already, or if there is a fault."""
        return _worked_out(self)[0]

    @property
    def fault(self) -> str:
        """What cannot be applied, and why."""
        return _worked_out(self)[1]

    @property
    def name(self) -> str:
        """For a space that is stated and has no fault."""
        if not self.profile:
            return "the file's primaries"
        from PIL import ImageCms

        try:
            described = ImageCms.getProfileDescription(BytesIO(self.profile))
        except ImageCms.PyCMSError:
            described = ""
        return " ".join(described.split())[:80] or "an unnamed profile"


UNSTATED = ColourSpace()


def chromaticities_attribute(primaries: tuple[float, ...]) -> Attribute:
    """From x and y of red, green, blue and white."""
    with np.errstate(over="ignore"):
        return Attribute(CHROMATICITIES, CHROMATICITIES, np.array(primaries, "<f4").tobytes())


def srgb_encoded(light: Pixels) -> Pixels:
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _srgb_decoded(samples: Pixels) -> Pixels:
    return np.where(samples <= 0.04045, samples / 12.92, ((samples + 0.055) / 1.055) ** 2.4)


@lru_cache(maxsize=8)
@np.errstate(all="ignore")
def _worked_out(space: ColourSpace) -> tuple[Conversion | None, str]:
    if space.chromaticities:
        try:
            return _of_primaries(struct.unpack("<8f", space.chromaticities)), ""
        except (struct.error, ValueError):
            return None, "the primaries, which are not valid"
    if space.code_points:
        return _of_code_points(*space.code_points)
    if not space.profile:
        return None, ""
    try:
        conversion = _of_grey_profile(space) if space.is_grey else _of_rgb_profile(space)
    except ValueError:
        return None, "the ICC profile, which is damaged"
    except ImportError:
        return None, "the ICC profile, since the package imagecodecs is missing or broken"
    if conversion is None or not space.is_linear:
        return conversion, ""
    if conversion.cube is not None:
        return None, "the ICC profile, which is not for linear samples"
    return _of_matrix(conversion.matrix), ""


def _of_code_points(primaries: int, curve: int) -> tuple[Conversion | None, str]:
    """Television's curves count as sRGB's, as they do in browsers."""
    if curve in HDR_TRANSFERS:
        return None, "the HDR curve, so the picture looks dull"
    if primaries in ORDINARY_PRIMARIES:
        return None, ""
    if primaries not in _CODED_PRIMARIES:
        return None, f"the primaries with the code {primaries}"
    conversion = _of_primaries(_CODED_PRIMARIES[primaries])
    if conversion and curve != LINEAR_TRANSFER:
        ramp = np.linspace(0, 1, _CURVE_POINTS, dtype=np.float32)[:, None].repeat(3, axis=1)
        conversion = Conversion(conversion.matrix, _srgb_decoded(ramp))
    return conversion, ""


def _of_primaries(primaries: tuple[float, ...]) -> Conversion | None:
    """White becomes sRGB's white, by Bradford's adaptation. Raises ValueError."""
    own, srgb = _xyz_matrix(primaries), _xyz_matrix(_SRGB_PRIMARIES)
    if not np.allclose(primaries, XYZ_PRIMARIES, atol=1e-3):  # Its white is only nominal.
        gains = (_BRADFORD @ srgb.sum(axis=1)) / (_BRADFORD @ own.sum(axis=1))
        own = np.linalg.solve(_BRADFORD, gains[:, None] * _BRADFORD @ own)
    matrix = np.linalg.solve(srgb, own)
    if not np.abs(matrix).max() < 1e3:
        raise ValueError
    return _of_matrix(matrix)


def _of_matrix(matrix: Pixels) -> Conversion | None:
    is_srgb = np.allclose(matrix, np.eye(3), rtol=0, atol=1e-3)
    return None if is_srgb else Conversion(matrix.astype(np.float32))


def _xyz_matrix(primaries: tuple[float, ...]) -> Pixels:
    x, y = np.reshape(primaries, (4, 2)).T
    xyz = np.array([x, y, 1 - x - y])
    matrix: Pixels = xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])
    return matrix


def _of_grey_profile(space: ColourSpace) -> Conversion | None:
    ramp = np.linspace(0, 1, _CURVE_POINTS, dtype=np.float32)[:, None]
    light = _light_by_cms(space, ramp)
    _check_white(light)
    if _levels_between(light, _srgb_decoded(ramp)) < _SRGB_LEVELS:
        return None
    return _of_curves(np.eye(3, dtype=np.float32), light[:, [1, 1, 1]])


def _of_rgb_profile(space: ColourSpace) -> Conversion | None:
    """It goes by what the profile does and not by its tags, of which it may have both kinds."""
    probe = _lattice(_PROBE)
    light = _light_by_cms(space, probe)
    _check_white(light)
    if _levels_between(light, _srgb_decoded(probe)) < _SRGB_LEVELS:
        return None
    ramp = np.linspace(0, 1, _CURVE_POINTS, dtype=np.float32)
    ramps = _light_by_cms(space, ramp[:, None, None] * np.eye(3, dtype=np.float32))
    primaries = ramps[-1]
    curves = np.nan_to_num((ramps * primaries).sum(axis=2) / (primaries**2).sum(axis=1))
    conversion = _of_curves(np.ascontiguousarray(primaries.T), curves)
    if _levels_between(light, conversion.light_of(probe)) < 0.5:
        return conversion
    cube = _light_by_cms(space, _lattice(np.linspace(0, 1, _CUBE_SIDE, dtype=np.float32)))
    return Conversion(np.eye(3, dtype=np.float32), cube=cube)


def _of_curves(matrix: Pixels, curves: Pixels) -> Conversion:
    is_straight = np.abs(curves - np.linspace(0, 1, len(curves))[:, None]).max() < 1e-4
    return Conversion(matrix, None if is_straight else curves)


def _light_by_cms(space: ColourSpace, samples: Pixels) -> Pixels:
    """Linear sRGB. In floats, Little CMS clips nothing. Raises ValueError."""
    import imagecodecs

    try:
        encoded = imagecodecs.cms_transform(
            samples.reshape(1, -1) if space.is_grey else samples.reshape(1, -1, 3),
            space.profile,
            imagecodecs.cms_profile("srgb"),
            colorspace="gray" if space.is_grey else "rgb",
            outcolorspace="rgb",
            planar=False,
            intent=imagecodecs.CMS.INTENT.PERCEPTUAL,
        )
    except imagecodecs.CmsError as error:
        raise ValueError from error
    light = _srgb_decoded(encoded).reshape(*samples.shape[:-1], 3)
    if not np.isfinite(light).all():
        raise ValueError
    return light


def _check_white(light: Pixels) -> None:
    """A profile whose numbers are wiped may still open, and would give a blank picture."""
    black, white = light.reshape(-1, 3)[[0, -1]].clip(0, 1)
    if np.abs(white - black).min() < 0.01:
        raise ValueError


def _lattice(steps: Pixels) -> Pixels:
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij"), axis=-1)


def _levels_between(light: Pixels, other: Pixels) -> float:
    """The greatest difference on an 8-bit screen."""
    return 255 * float(
        np.abs(srgb_encoded(light.clip(0, 1)) - srgb_encoded(other.clip(0, 1))).max()
    )


def _interpolated(cube: Pixels, colours: Pixels) -> Pixels:
    """Within a tetrahedron, so that a grey comes from greys alone."""
    side, points = len(cube), cube.reshape(-1, 3)
    places = np.moveaxis(colours, -1, 0) * np.float32(side - 1)
    corner = np.minimum(np.floor(places), side - 2)
    shares = places - corner
    most, least = shares.max(axis=0), shares.min(axis=0)
    middle = shares.sum(axis=0) - most - least

    def at(steps: Pixels | int, weight: Pixels) -> Pixels:
        red, green, blue = corner + steps
        place = ((red * side + green) * side + blue).astype(np.intp)
        weighted: Pixels = points.take(place, axis=0) * weight[..., None]
        return weighted

    light: Pixels = at(0, 1 - most) + at(1, least)
    light += at(shares == most, most - middle) + at(shares > least, middle - least)
    return light
