"""Formats that we know and do not read, so that such a file is never called damaged."""

import re

from tileloupe.tiles.readers.candidate import Candidate
from tileloupe.tiles.readers.formats import ending_of

_TO_OME = "convert it to OME-TIFF or OME-Zarr, for example with Bio-Formats"
_TO_TIFF = "save it as TIFF"
_TO_MP4 = "convert it to MP4"
_UNPACK = "unpack it first"
_FORMATS = (
    ("HEIF", rb"....ftyp(hei[cxms]|m[is]f1)", "", _TO_TIFF),
    ("PDF", rb"%PDF-", "", _TO_TIFF),
    ("SVG", rb"(\xef\xbb\xbf)?\s*(<\?xml.*?)?<svg", "", _TO_TIFF),
    ("GIMP's XCF", rb"gimp xcf", "", _TO_TIFF),
    ("JPEG XR", rb"II\xbc", "", _TO_TIFF),
    ("QOI", rb"qoif", "", _TO_TIFF),
    ("Sigma's X3F", rb"FOVb", "", _TO_TIFF),
    ("NRRD", rb"NRRD000", "", "save it as NIfTI"),
    ("MetaImage", rb"ObjectType\s*=|NDims\s*=", "", "save it as NIfTI"),
    ("classic NetCDF", rb"CDF[\x01\x02\x05]", "", "save it as NetCDF-4, which is HDF5"),
    ("HDF4", rb"\x0e\x03\x13\x01", "", "convert it to HDF5"),
    ("MATLAB 5", rb"MATLAB 5", "", "save it with -v7.3, which is HDF5"),
    ("CBF", rb"###CBF", "", _TO_TIFF),
    ("ESRF's EDF", rb"\s*\{\s*(HeaderID|EDF_)", "", _TO_TIFF),
    ("DigitalMicrograph", b"", "dm3 dm4", "save it as MRC or TIFF"),
    ("Thermo Fisher's SER", rb"II\x97\x01", "emi", "save it as MRC or TIFF"),
    ("Olympus's OIR, OIB or OIF", rb"OLYMPUSRAWFORMAT", "oib oif", _TO_OME),
    ("cellSens's ETS", rb"SIS\0", "", _TO_OME),
    ("Zeiss's ZVI", b"", "zvi", _TO_OME),
    ("Leica's LOF or XLEF", b"", "lof xlef xlif", _TO_OME),
    ("MIRAX", b"", "mrxs", _TO_OME),
    ("iSyntax", b"", "isyntax i2syntax", _TO_OME),
    ("ICS", rb"\t\nics_version", "ids", _TO_OME),
    ("Princeton's SPE", b"", "spe", _TO_TIFF),
    ("Andor's SIF", rb"Andor Technology", "", _TO_TIFF),
    ("Flash video", rb"FLV\x01", "", _TO_MP4),
    ("MXF", rb"\x06\x0e\x2b\x34", "", _TO_MP4),
    ("a bare video stream", b"", "h264 h265 hevc", _TO_MP4),
    ("a ZIP archive", rb"PK\x03\x04", "", _UNPACK),
    ("a tar archive", rb".{257}ustar", "", _UNPACK),
    ("compressed with gzip, bzip2 or xz", rb"\x1f\x8b\x08|BZh\d|\xfd7zXZ", "", _UNPACK),
)


def reason_if_unread(candidate: Candidate) -> str:
    """Empty for a format that we do not know."""
    for name, signature, endings, cure in _FORMATS:
        has_signature = signature and re.match(signature, candidate.start, re.DOTALL)
        if has_signature or ending_of(candidate.path) in endings.split():
            return f"it is {name}, which tileloupe does not read; {cure}"
    return ""
