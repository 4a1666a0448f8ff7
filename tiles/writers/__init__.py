"""The formats that can be written, and what each can hold."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tileloupe.tiles.errors import TileloupeError
from tileloupe.tiles.sample_types import SAMPLE_TYPES

if TYPE_CHECKING:
    from tileloupe.tiles.writers.base import Writer


class ExportError(TileloupeError):
    """An image cannot be written as asked."""


@dataclass(frozen=True)
class FileFormat:
    """An output format: its name, what it can hold, and its writer."""

    name: str
    suffixes: tuple[str, ...]
    writer_path: str
    """Its module and class. A codec is loaded only when it is used."""
    sample_types: tuple[str, ...] = SAMPLE_TYPES
    """The last takes whatever the others cannot."""
    compressions: tuple[str, ...] = ()
    """The first is the default."""
    holds_frames: bool = False
    holds_series: bool = False
    is_folder: bool = False
    holds_bands: bool = True
    """Channels other than grey or RGB."""
    holds_alpha: bool = True
    max_side: int = 2**31 - 1

    @property
    def writer(self) -> "type[Writer]":
        module, name = self.writer_path.split(".")
        found: type[Writer] = getattr(import_module(f"{__name__}.{module}"), name)
        return found

    def check(self, dtype: str | None, compression: str | None) -> None:
        if dtype and dtype not in self.sample_types:
            raise ExportError(f"{self.name} holds {' or '.join(self.sample_types)}, not {dtype}")
        if compression and compression not in self.compressions:
            choices = ", ".join(self.compressions)
            reason = f"takes {choices}" if choices else "has no choice"
            raise ExportError(f"the compression cannot be {compression}: {self.name} {reason}")


TIFF = FileFormat(
    "TIFF",
    (".tif", ".tiff", ".btf"),
    "tiff.TiffWriter",
    compressions=("deflate", "zstd", "lzw", "jpeg", "none"),
    holds_frames=True,
    holds_series=True,
)
PNG = FileFormat(
    "PNG", (".png",), "png.PngWriter", ("uint8", "uint16"), holds_bands=False, max_side=10**6
)
JPEG = FileFormat(
    "JPEG",
    (".jpg", ".jpeg"),
    "jpeg.JpegWriter",
    ("uint8",),
    holds_bands=False,
    holds_alpha=False,
    max_side=65500,
)
EXR = FileFormat(
    "EXR",
    (".exr",),
    "exr.ExrWriter",
    ("float16", "float32"),
    compressions=("zip", "piz", "none"),
    max_side=2**20,
)
NPY = FileFormat("NPY", (".npy",), "npy.NpyWriter", holds_frames=True)
IMAGEJ = FileFormat(
    "ImageJ TIFF",
    (".imagej.tif",),
    "imagej.ImageJWriter",
    ("uint8", "uint16", "int16", "float32"),
    holds_frames=True,
)
ZARR = FileFormat(
    "OME-Zarr",
    (".ome.zarr", ".zarr"),
    "zarr.ZarrWriter",
    compressions=("zstd", "deflate", "none"),
    holds_frames=True,
    holds_series=True,
    is_folder=True,
)
FORMATS = (TIFF, PNG, JPEG, EXR, NPY, IMAGEJ, ZARR)


def format_named(path: Path) -> FileFormat | None:
    endings = "".join(path.suffixes[-2:]).lower(), path.suffix.lower()
    return next((kind for ending in endings for kind in FORMATS if ending in kind.suffixes), None)


def format_for(path: Path) -> FileFormat:
    if found := format_named(path):
        return found
    endings = ", ".join(each.suffixes[0] for each in FORMATS)
    raise ExportError(f"cannot write {path}: its name must end in one of {endings}")
