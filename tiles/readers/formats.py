"""The formats that we know: the reader of each, in the order in which they are asked."""

import re
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.series import Contents

TIFF_SIGNATURE = rb"II[*+]\0|MM\0[*+]"


class Reader(NamedTuple):
    """A format's reader. It is loaded on first use, as all take longer than the window does."""

    name: str
    module: str
    """It has `read(Candidate)`, which gives the contents, or None to leave it to later readers."""
    signature: bytes
    """A pattern for the first bytes of the files that it is asked about."""
    endings: str = ""
    """A file with one of these counts as an image, even if it is damaged."""
    other_endings: str = ""
    """One with these is offered to it too, but may as well be no image."""
    extra: str = ""
    """The extra that installs its library."""
    takes_folders: bool = False

    def has_signature(self, start: bytes) -> bool:
        return bool(self.signature and re.match(self.signature, start, re.DOTALL))

    def is_asked_about(self, candidate: Candidate) -> bool:
        if candidate.is_folder:
            return self.takes_folders
        return self.has_signature(candidate.start) or (
            ending_of(candidate.path) in self.other_endings.split()
        )

    def read(self, candidate: Candidate) -> Contents | None:
        contents: Contents | None = import_module(f"{__package__}.{self.module}").read(candidate)
        return contents


def _instrument(
    name: str, module: str, signature: bytes, endings: str, others: str = "", folders: bool = False
) -> Reader:
    return Reader(name, module, signature, endings, others, "formats", folders)


READERS = (
    _instrument("Zarr", "zarr", b"", "", folders=True),
    # Before TIFF, since its preamble may be a TIFF's header.
    _instrument("DICOM", "dicom", rb".{128}DICM", "dcm dicom", "dcm dicom ima", folders=True),
    # Before TIFF, since many are TIFFs whose first page is a thumbnail or a bare mosaic.
    _instrument(
        "camera RAW",
        "camera_raw",
        TIFF_SIGNATURE + rb"|IIR[OS]|MMOR|IIU\0|FUJIFILM|....ftypcrx |II....HEAPCCDR|\0MRM",
        "dng cr2 cr3 crw nef nrw arw sr2 srf orf rw2 raf pef srw rwl 3fr iiq mrw erf kdc dcr mef",
    ),
    Reader(
        "TIFF",
        "tiff",
        TIFF_SIGNATURE,
        "tif tiff btf tf2 tf8 gtiff ptif ptiff svs ndpi scn qptiff bif avs lsm stk gel",
    ),
    Reader("NPY", "npy", rb"\x93NUMPY", "npy"),
    _instrument("CZI", "czi", rb"ZISRAWFILE", "czi"),
    _instrument("ND2", "nd2", rb"\xda\xce\xbe\x0a", "nd2", "nd2"),
    _instrument("LIF", "lif", rb"p\0\0\0....\*....<\0L\0M\0S\0", "lif", "lif"),
    _instrument(
        "HDF5", "hdf5", rb"(|.{512}|.{1024}|.{2048})\x89HDF\r\n\x1a\n", "nxs ims", "h5 hdf5 he5 nx5"
    ),
    _instrument("FITS", "fits", rb"SIMPLE  = ", "fits fit fts fz", "gz"),
    _instrument("MRC", "mrc", rb".{208}MAP[ \0]", "mrc mrcs", "mrc mrcs map st rec ali gz"),
    _instrument("NIfTI", "nifti", rb".{344}n[+i]1\0|....n[+i]2\0", "nii", "nii gz img"),
    Reader("JPEG 2000", "jpeg2000", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", "jp2 j2k j2c jpf jpx jph"),
    Reader("JPEG XL", "jpegxl", rb"\xff\x0a|\0\0\0\x0cJXL ", "jxl"),
    Reader("AVIF", "avif", rb"....ftyp(....){0,8}avi[fs]", "avif"),
    Reader(
        "video",
        "video",
        rb"....(ftyp(?!hei[cxms]|m[is]f1|M4A )|moov|mdat|wide)|\x1aE\xdf\xa3|RIFF....AVI ",
        "mp4 m4v mov mkv webm avi",
        "mpg mpeg mts m2ts ts vob wmv",
        "video",
    ),
    Reader("GIF", "pillow", rb"GIF8[79]a|RIFF....WEBP|P1\s+[\d#]", "gif webp"),
    Reader(
        "PNG, JPEG, EXR and others",
        "oiio",
        TIFF_SIGNATURE
        + rb"|\x89PNG|\xff\xd8\xff|RIFF....WEBP|BM....\0{4}|P[1-6fF]\s[\d#]|v/1\x01"
        + rb"|SDPX|XPDS|#\?RADIANCE|#\?RGBE",
        "png apng jpg jpeg bmp pnm pbm pgm ppm pfm exr dpx tga",
        "jpe jfif jif jfi dib ico tpic hdr rgbe cin dds psd psb pdd sgi rgb rgba bw int inta sxr "
        "mxr tx env sm vsm",
    ),
)


def ending_of(path: Path) -> str:
    return path.name.rpartition(".")[2].lower() if "." in path.name else ""
