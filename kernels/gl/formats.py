"""GL's storage formats, as CUDA and NumPy see them."""

from typing import Any, NamedTuple

import numpy as np

from tileloupe.kernels.gl.api import GL


class Format(NamedTuple):
    """One of GL's sized storage formats."""

    name: str
    channels: int
    dtype: np.dtype[Any]
    """The type of a sample that is read back."""
    layout: int
    sample_type: int
    """With `layout`, the `format` and `type` arguments of glTexImage2D."""

    @property
    def storage(self) -> int:
        return int(getattr(GL, self.name))

    @property
    def is_depth(self) -> bool:
        return "DEPTH" in self.name

    @property
    def has_stencil(self) -> bool:
        return "STENCIL" in self.name

    @property
    def is_integer(self) -> bool:
        return self.name.endswith("I")


_SAMPLES = {
    "8": ("uint8", GL.GL_UNSIGNED_BYTE),
    "16": ("uint16", GL.GL_UNSIGNED_SHORT),
    "16F": ("float16", GL.GL_HALF_FLOAT),
    "32F": ("float32", GL.GL_FLOAT),
    "8UI": ("uint8", GL.GL_UNSIGNED_BYTE),
    "16UI": ("uint16", GL.GL_UNSIGNED_SHORT),
    "32UI": ("uint32", GL.GL_UNSIGNED_INT),
    "8I": ("int8", GL.GL_BYTE),
    "16I": ("int16", GL.GL_SHORT),
    "32I": ("int32", GL.GL_INT),
}
_COLOURS = [
    Format(
        f"GL_{lanes}{suffix}",
        len(lanes),
        np.dtype(dtype),
        getattr(GL, f"GL_{layout}_INTEGER" if suffix.endswith("I") else f"GL_{layout}"),
        sample_type,
    )
    for lanes, layout in (("R", "RED"), ("RG", "RG"), ("RGBA", "RGBA"))
    for suffix, (dtype, sample_type) in _SAMPLES.items()
]
_DEPTHS = [
    Format(f"GL_DEPTH{name}", 1, np.dtype(np.float32), layout, sample_type)
    for name, layout, sample_type in (
        *((f"_COMPONENT{b}", GL.GL_DEPTH_COMPONENT, GL.GL_FLOAT) for b in (16, 24, 32, "32F")),
        ("24_STENCIL8", GL.GL_DEPTH_STENCIL, GL.GL_UNSIGNED_INT_24_8),
        ("32F_STENCIL8", GL.GL_DEPTH_STENCIL, GL.GL_FLOAT_32_UNSIGNED_INT_24_8_REV),
    )
]
BY_NAME = {each.name: each for each in (*_COLOURS, *_DEPTHS)}
# An unsized format holds 8 bits, whatever it was filled from.
_UNSIZED = {
    GL.GL_RED: "GL_R8",
    GL.GL_RG: "GL_RG8",
    GL.GL_RGBA: "GL_RGBA8",
    GL.GL_DEPTH_COMPONENT: "GL_DEPTH_COMPONENT24",
    GL.GL_DEPTH_STENCIL: "GL_DEPTH24_STENCIL8",
}
BY_STORAGE = {each.storage: each for each in BY_NAME.values()} | {
    int(storage): BY_NAME[name] for storage, name in _UNSIZED.items()
}
RGBA_OF = {each.dtype: each for each in _COLOURS if each.channels == 4 and not each.is_integer}
_OTHER_NAMES = ("RGB", "RGB8", "RGB16", "RGB16F", "RGB32F", "RGB10_A2", "SRGB8", "SRGB8_ALPHA8")


def name_of(storage: int) -> str:
    others = {int(getattr(GL, f"GL_{name}")): f"GL_{name}" for name in _OTHER_NAMES}
    return BY_STORAGE[storage].name if storage in BY_STORAGE else others.get(storage, hex(storage))
