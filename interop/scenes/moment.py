"""A time in a scene's animation, seen by a camera that orbits the origin."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tileloupe.tiles.series import Size

Transform = NDArray[np.float64]

NEAR, FAR = 0.5, 60.0
_FIELD_OF_VIEW = math.radians(40)
_MOST_PITCH = math.radians(85)
_DISTANCES = 2.5, 20.0


@dataclass(frozen=True)
class Moment:
    """A time in a scene's animation, and the camera's place at that time."""

    seconds: float = 0
    yaw: float = 0.5
    pitch: float = 0.35
    distance: float = 6

    def orbited(self, across: float, up: float, closer: float = 1) -> "Moment":
        pitch = min(max(self.pitch + up, -_MOST_PITCH), _MOST_PITCH)
        distance = min(max(self.distance / closer, _DISTANCES[0]), _DISTANCES[1])
        return replace(self, yaw=self.yaw + across, pitch=pitch, distance=distance)

    @property
    def eye(self) -> NDArray[np.float64]:
        level = math.cos(self.pitch)
        towards = math.sin(self.yaw) * level, math.sin(self.pitch), math.cos(self.yaw) * level
        return np.array([self.distance * along for along in towards])

    def view_projection(self, size: Size) -> Transform:
        back = self.eye / self.distance
        right = np.array([math.cos(self.yaw), 0, -math.sin(self.yaw)])
        view = np.eye(4)
        view[:3, :3], view[2, 3] = (right, np.cross(back, right), back), -self.distance
        return projection(size) @ view

    @property
    def turntable(self) -> Transform:
        """What turns the scene's objects about the upright axis."""
        cos, sin = math.cos(0.4 * self.seconds), math.sin(0.4 * self.seconds)
        return np.array([[cos, 0, sin, 0], [0, 1, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1]])


def projection(size: Size) -> Transform:
    focal = 1 / math.tan(_FIELD_OF_VIEW / 2)
    matrix = np.diag([focal * size[1] / size[0], focal, (FAR + NEAR) / (NEAR - FAR), 0])
    matrix[2, 3], matrix[3, 2] = 2 * FAR * NEAR / (NEAR - FAR), -1
    return matrix
