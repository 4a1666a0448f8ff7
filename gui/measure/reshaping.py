"""What dragging a handle, or a whole region, makes of it."""

import numpy as np

from tileloupe.kernels.statistics.coverage import Positions
from tileloupe.kernels.statistics.regions import Point, Position, Region
from tileloupe.tiles.grid import Rect


def pixel_at(position: Position, bounds: Rect) -> Point:
    """The nearest pixel of the picture."""
    x, y = np.floor(position).clip(0, (bounds.width - 1, bounds.height - 1))
    return int(x), int(y)


def pixel_corner_at(position: Position, bounds: Rect) -> Position:
    """The nearest place in the picture where pixels meet. An area's corners go there."""
    x, y = np.ceil(np.subtract(position, 0.5)).clip(0, (bounds.width, bounds.height))
    return abs(float(x)), abs(float(y))  # Never -0.


def moved(region: Region, start: Position, end: Position, bounds: Rect) -> Region:
    across, down = np.subtract(pixel_at(end, bounds), pixel_at(start, bounds))
    return moved_by(region, across, down, bounds)


def moved_by(region: Region, across: int, down: int, bounds: Rect) -> Region:
    """By whole pixels. It goes no further out of the picture than it is."""
    box = region.box
    across = np.clip(across, min(-box.x, 0), max(bounds.width - box.right, 0))
    down = np.clip(down, min(-box.y, 0), max(bounds.height - box.bottom, 0))
    return region.moved(int(across), int(down))


def reshaped(region: Region, held: int, to: Position, bounds: Rect, is_level: bool) -> Region:
    """With one corner taken to a position. `is_level` keeps a line along a row or column."""
    corners, centre = region.corners.copy(), np.add(pixel_at(to, bounds), 0.5)
    if region.kind.is_framed:
        corners = _stretched(np.roll(corners, 2 - held, axis=0), centre)
    else:
        corners[held] = pixel_corner_at(to, bounds) if region.has_area else centre
    if region.is_line and is_level:
        neighbour = corners[held - 1 if held else 1]
        shorter = np.abs(centre - neighbour).argmin()
        corners[held, shorter] = neighbour[shorter]
    rings = np.split(corners, np.cumsum([len(ring) for ring in region.rings[:-1]], dtype=int))
    return Region.of(region.name, region.kind, rings, region.placement)


def _stretched(frame: Positions, centre: Positions) -> Positions:
    """From the pixel in its first corner to the pixel with that centre, at the same angle."""
    sides = frame[[1, 3]] - frame[0]
    directions = sides / np.linalg.norm(sides, axis=1, keepdims=True)
    reach = np.linalg.solve(directions.T, centre - frame[0])
    (left, top), (right, bottom) = np.minimum(reach - 0.5, 0), np.maximum(reach + 0.5, 1)
    steps = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return np.asarray((frame[0] + steps @ directions).round(9))
