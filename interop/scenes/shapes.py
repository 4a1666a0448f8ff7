"""Triangle meshes, from formulas."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Triple = Sequence[float]

FLOOR_HEIGHT = -1.2
_COLOURS = (
    (0.9, 0.35, 0.25),
    (0.95, 0.75, 0.2),
    (0.3, 0.7, 0.4),
    (0.3, 0.5, 0.95),
    (0.75, 0.4, 0.85),
)


class MeshData(NamedTuple):
    """A triangle mesh in host memory."""

    vertices: NDArray[np.float32]
    """Position, normal and colour, shaped (count, 9)."""
    triangles: NDArray[np.uint32]


def _surface(
    columns: int, rows: int, at: Callable[[Floats, Floats], tuple[Floats, Floats]], colour: Triple
) -> MeshData:
    """`at` gives positions and normals for two coordinates from 0 to 1."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    parts = np.broadcast_arrays(*at(u.reshape(-1, 1), v.reshape(-1, 1)), np.array(colour))
    corners = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    triangles = corners + np.array([0, 1, columns + 2, 0, columns + 2, columns + 1])
    return MeshData(np.hstack(parts).astype(np.float32), triangles.reshape(-1, 3).astype(np.uint32))


def _direction(around: Floats, up: Floats) -> Floats:
    return np.hstack([np.cos(around) * np.cos(up), np.sin(up), np.sin(around) * np.cos(up)])


def sphere(centre: Triple, radius: float, colour: Triple, steps: int) -> MeshData:
    def at(u: Floats, v: Floats) -> tuple[Floats, Floats]:
        normals = _direction(math.tau * u, math.pi * (v - 0.5))
        return np.add(centre, radius * normals), normals

    return _surface(2 * steps, steps, at, colour)


def ring(centre: Triple, radius: float, thickness: float, colour: Triple, steps: int) -> MeshData:
    """A torus that stands upright."""

    def at(u: Floats, v: Floats) -> tuple[Floats, Floats]:
        middle, normals = (_direction(math.tau * u, math.tau * w)[:, [0, 2, 1]] for w in (0 * v, v))
        return np.add(centre, radius * middle + thickness * normals), normals

    return _surface(2 * steps, steps, at, colour)


def panel(
    corner: Triple, across: Triple, along: Triple, colour: Triple, steps: int = 1
) -> MeshData:
    normal = np.cross(across, along) / np.linalg.norm(np.cross(across, along))
    return _surface(
        steps, steps, lambda u, v: (np.add(corner, u * across + v * along), normal), colour
    )


def joined(shapes: Sequence[MeshData]) -> MeshData:
    firsts = np.cumsum([0, *(len(each.vertices) for each in shapes)], dtype=np.uint32)
    triangles = [each.triangles + first for each, first in zip(shapes, firsts, strict=False)]
    return MeshData(np.vstack([each.vertices for each in shapes]), np.vstack(triangles))


def carousel(reach: float, steps: int) -> MeshData:
    """Balls and rings at some distance from the middle, over a chequered floor."""
    shapes = []
    for number, colour in enumerate(_COLOURS):
        angle = math.tau * number / len(_COLOURS)
        centre = reach * math.cos(angle), 0.35 * (number % 3) - 0.55, reach * math.sin(angle)
        is_ring = number % 2
        shapes.append(
            ring(centre, 0.42, 0.13, colour, steps)
            if is_ring
            else sphere(centre, 0.4, colour, steps)
        )
    for x, z in np.ndindex(8, 8):
        grey = (0.3, 0.7)[(x + z) % 2]
        corner = x - 4, FLOOR_HEIGHT, z - 4
        shapes.append(panel(corner, (0, 0, 1), (1, 0, 0), (grey,) * 3, max(steps // 3, 1)))
    return joined(shapes)
