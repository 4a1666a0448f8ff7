"""Regions as ImageJ's .roi files, and as the .zip of them that its ROI Manager saves.

An area's positions are ours. Those of a line or a point count from the first pixel's centre.
"""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from tileloupe.kernels.statistics.coverage import Positions
from tileloupe.kernels.statistics.region_report import (
    AS_POLYGON,
    ON_ONE_FRAME,
    RegionReport,
    plain_name,
)
from tileloupe.kernels.statistics.regions import Kind, Region, frame_around
from tileloupe.tiles.errors import TileloupeError

_KINDS = {
    ROI_TYPE.RECT: Kind.RECTANGLE,
    ROI_TYPE.OVAL: Kind.ELLIPSE,
    ROI_TYPE.POLYGON: Kind.POLYGON,
    ROI_TYPE.TRACED: Kind.POLYGON,
    ROI_TYPE.FREEHAND: Kind.FREEHAND,
    ROI_TYPE.LINE: Kind.LINE,
    ROI_TYPE.POLYLINE: Kind.LINE,
    ROI_TYPE.FREELINE: Kind.LINE,
    ROI_TYPE.ANGLE: Kind.LINE,
    ROI_TYPE.POINT: Kind.POINT,
}
_LEAST, _MOST = -5000, 60535
"""The positions that ImageJ reads from the format's 16 bits."""
_MOVE_TO, _LINE_TO, _CLOSE = 0, 1, 4
_MOST_UNPACKED_BYTES = 2**26
_CORNERS_PER_ARC = 32


def decode(content: bytes, name: str) -> RegionReport:
    """`name` is for a ROI that has none. Raises TileloupeError."""
    if not content.startswith(b"Iout"):
        raise TileloupeError("it is not an ImageJ ROI")
    _add(report := RegionReport(), content, name)
    return report


def decode_set(content: bytes) -> RegionReport:
    """Raises TileloupeError."""
    report = RegionReport()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise TileloupeError(f"it unpacks to more than {_MOST_UNPACKED_BYTES >> 20} MiB")
            for entry in archive.infolist():
                path = PurePosixPath(entry.filename)
                if entry.is_dir() or path.name.startswith(("._", ".DS_Store")):  # macOS adds these.
                    continue
                if path.suffix.lower() == ".roi":
                    _add(report, archive.read(entry), path.stem)
                else:
                    report.changed["Skipped, as not a .roi file"].append(path.name)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise TileloupeError(f"it is not a zip file that can be read ({error})") from error
    return report


def _add(report: RegionReport, content: bytes, name: str) -> None:
    try:
        roi = ImagejRoi.frombytes(content)
        name = plain_name(roi.name or name)
        region = _region(roi, name)
    except TileloupeError as error:
        report.left_out[str(error)].append(name)
    except NotImplementedError:
        report.left_out["a composite with curved sides"].append(name)
    except (ValueError, TypeError, LookupError, ArithmeticError, RuntimeError, struct.error):
        report.left_out["it is damaged or cut off"].append(name)
    else:
        report.regions.append(region)
        if roi.position or roi.c_position or roi.z_position or roi.t_position:
            report.changed[ON_ONE_FRAME].append(name)
        if region.is_line and max(roi.stroke_width, roi.float_stroke_width) > 1:
            report.changed["Read as a line one pixel wide"].append(name)
        if roi.counters is not None and (roi.counters.any() or np.any(roi.counter_positions)):
            report.changed["Read without the counters and frames of its points"].append(name)


def _region(roi: ImagejRoi, name: str) -> Region:
    if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE):
        raise TileloupeError("a text or an image, not a region")
    if roi.options & ROI_OPTIONS.SPLINE_FIT:
        raise TileloupeError("a spline; in ImageJ, use Edit > Selection > Interpolate on it")
    if not (kind := _KINDS.get(roi.roitype)):
        raise TileloupeError("an unknown type of ROI")
    if roi.multi_coordinates is not None:
        rings = map(_exact, ImagejRoi.path2coords(roi.multi_coordinates))
        return Region.of(name, Kind.POLYGON, map(_without_repeated_end, rings))
    if kind.is_framed:
        # ImageJ measures these by their whole-pixel bounds, even if it has finer ones.
        frame = frame_around([(roi.left, roi.top), (roi.right, roi.bottom)])
        if kind is Kind.RECTANGLE and roi.rounded_rect_arc_size > 0:
            return Region.of(name, Kind.POLYGON, [_rounded(frame, roi.rounded_rect_arc_size)])
        return Region.of(name, kind, [frame])
    positions = _exact(np.asarray(roi.coordinates()))
    return Region.of(name, kind, [positions + (0.5 if kind in (Kind.LINE, Kind.POINT) else 0)])


def _exact(positions: np.ndarray) -> Positions:
    with np.errstate(invalid="ignore"):  # A damaged file may hold a signalling NaN.
        return positions.astype(np.float64)


def _without_repeated_end(ring: Positions) -> Positions:
    while len(ring) > 3 and (ring[0] == ring[-1]).all():
        ring = ring[:-1]
    return ring


def _rounded(frame: Positions, diameter: int) -> Positions:
    """The outline of a rectangle with round corners."""
    radii = np.minimum(diameter, frame[2] - frame[0]) / 2
    centres = frame + radii * [(1, 1), (-1, 1), (-1, -1), (1, -1)]
    angles = np.pi / 2 * (np.arange(2, 6)[:, None] + np.linspace(0, 1, _CORNERS_PER_ARC))
    arcs = centres[:, None] + radii * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    return np.asarray(arcs.reshape(-1, 2).round(6))


def encode(region: Region, report: RegionReport) -> bytes:
    """Raises TileloupeError."""
    box = region.box
    if min(box.x, box.y) <= _LEAST or max(box.right, box.bottom) >= _MOST:
        raise TileloupeError(
            f"{region.name!r} reaches beyond ImageJ's positions of {_LEAST} to {_MOST}; "
            "export as GeoJSON"
        )
    # roifile miscounts the characters that take two units of UTF-16.
    name = re.sub("[\U00010000-\U0010ffff]", "?", region.name)
    if name != region.name:
        report.changed["Written with ? for rare characters"].append(region.name)
    roi = _roi(region)
    if region.kind is Kind.ELLIPSE and roi.roitype != ROI_TYPE.OVAL:
        report.changed[AS_POLYGON].append(region.name)
    return replace(roi, name=name).tobytes()


def encode_set(regions: Sequence[Region], report: RegionReport) -> bytes:
    """Raises TileloupeError."""
    content, taken = io.BytesIO(), set[str]()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for region in regions:
            stem = entry = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", region.name[:200])
            for number in range(1, len(regions)):
                if entry.lower() not in taken:
                    break
                entry = f"{stem}-{number}"
            taken.add(entry.lower())
            archive.writestr(f"{entry}.roi", encode(region, report))
    return content.getvalue()


def _roi(region: Region) -> ImagejRoi:
    box, corners = region.box, region.corners
    bounded = ImagejRoi(left=box.x, top=box.y, right=box.right, bottom=box.bottom)
    if region.fills_box:
        return replace(bounded, roitype=ROI_TYPE.RECT)
    if region.is_upright and (corners == corners.round()).all():
        return replace(bounded, roitype=ROI_TYPE.OVAL)
    if len(region.rings) > 1:
        path = np.concatenate([_path(ring) for ring in region.outline], dtype=np.float32)
        return replace(
            bounded, roitype=ROI_TYPE.RECT, multi_coordinates=path, shape_roi_size=len(path)
        )
    if region.is_line and len(corners) == 2:
        (x1, y1), (x2, y2) = (corners - 0.5).tolist()
        return replace(bounded, roitype=ROI_TYPE.LINE, x1=x1, y1=y1, x2=x2, y2=y2)
    positions = region.outline[0] - (0 if region.has_area else 0.5)
    is_whole = (positions == positions.round()).all()
    roi = ImagejRoi.frompoints(positions.astype(np.int32) if is_whole else positions, name="")
    roitype = {
        Kind.LINE: ROI_TYPE.POLYLINE,
        Kind.POINT: ROI_TYPE.POINT,
        Kind.RECTANGLE: ROI_TYPE.POLYGON,
        Kind.POLYGON: ROI_TYPE.POLYGON,
    }.get(region.kind, ROI_TYPE.FREEHAND)
    return replace(roi, roitype=roitype, options=roi.options & ROI_OPTIONS.SUB_PIXEL_RESOLUTION)


def _path(ring: Positions) -> Positions:
    """One ring of a composite, as the commands of a Java path."""
    commands = np.column_stack([np.full(len(ring), _LINE_TO), ring])
    commands[0, 0] = _MOVE_TO
    return np.append(commands, _CLOSE)
