"""Where a mirror shows each vertex, in NumPy.

The idea is that of Estalella, Martin, Drettakis and Tost, "GPU-driven interactive reflections on
curved objects": search maps of the mirror for the point whose normal bisects the directions to the
eye and to the vertex. Here a grid gives the start, and Gauss and Newton's method the rest.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tileloupe.interop.scenes.scene import unit
from tileloupe.tiles.pixels import Pixels

SEEDS, ROUNDS, HALVINGS = 16, 8, 4
LARGEST_MISS = np.radians(0.25)
"""Between the normal and the bisector. A vertex with no such point is hidden behind the mirror."""
_NUDGE = 0.5


@dataclass(frozen=True)
class ReflectionSearch:
    """The search for reflections in one mirror, given its maps and the eye."""

    positions: Pixels
    normals: Pixels
    eye: Pixels

    def images(self, vertices: Pixels, low: Pixels, high: Pixels) -> Pixels:
        """Where each vertex seems to be, and 1 if it is seen at all."""
        with np.errstate(all="ignore"):
            seeds = (
                low
                + (high - low) * (np.array(list(np.ndindex(SEEDS, SEEDS)))[:, ::-1] + 0.5) / SEEDS
            )
            pixels = seeds[self._tried(seeds, vertices[:, None])[2].argmin(axis=1)]
            for _ in range(ROUNDS):
                pixels = self._improved(pixels, vertices)
            points, _, squared = self._tried(pixels, vertices)
        behind = unit(points - self.eye) * np.linalg.norm(vertices - points, axis=1, keepdims=True)
        return np.column_stack([points + behind, squared < LARGEST_MISS**2]).astype(np.float32)

    def _tried(self, pixels: Pixels, vertices: Pixels) -> tuple[Pixels, Pixels, Pixels]:
        """The mirror's point, its normal minus the bisector, and that squared or infinity."""
        last = np.array(self.positions.shape[1::-1]) - 1
        is_on = ((pixels >= 0) & (pixels < last)).all(axis=-1)
        first, share = np.divmod(np.where(is_on[..., None], pixels, 0), 1)
        points, normals = np.zeros((2, len(pixels), 3))
        for corner in product((0, 1), repeat=2):
            x, y = (first.astype(int) + corner).clip(max=last).T
            weights = np.where(corner, share, 1 - share).prod(axis=-1, keepdims=True)
            is_on &= self.positions[y, x, 3] != 0
            points += weights * self.positions[y, x, :3]
            normals += weights * self.normals[y, x, :3]
        misses = unit(normals) - unit(unit(self.eye - points) + unit(vertices - points))
        return points, misses, np.where(is_on, (misses**2).sum(axis=-1), np.inf)

    def _improved(self, pixels: Pixels, vertices: Pixels) -> Pixels:
        _, misses, squared = self._tried(pixels, vertices)

        def slope(nudge: Pixels) -> Pixels:
            _, ahead, is_off = self._tried(pixels + nudge, vertices)
            behind = self._tried(pixels - nudge, vertices)[1]
            return np.where(np.isinf(is_off)[:, None], misses - behind, ahead - misses) / _NUDGE

        across, up = map(slope, _NUDGE * np.eye(2))
        pairs = (across, across), (across, up), (up, up), (across, misses), (up, misses)
        xx, xy, yy, x, y = ((a * b).sum(axis=1, keepdims=True) for a, b in pairs)
        steps = np.hstack([xy * y - yy * x, xy * x - xx * y]) / (xx * yy - xy**2)
        best = pixels.copy()
        for halving in reversed(range(HALVINGS)):  # The longest step that helps comes last.
            moved = pixels + steps / 2**halving
            helps = self._tried(moved, vertices)[2] < squared
            best[helps] = moved[helps]
        return best
