"""OpenCL into a texture for each tile, all acquired in one call.

Copies: none; the kernel writes into the textures. It is launched for each, because an OpenCL
kernel cannot look an image up in a table.
Waits: glFinish first and clFinish last, and one hand-over.
"""

from tileloupe.interop.strategies.opencl_per_tile import OpenClPerTile
from tileloupe.tiles.grid import Rect


class OpenClBatched(OpenClPerTile):
    name = "opencl-batched"
    summary = "A texture per tile; one acquire and one release for all, a launch for each"

    def batches(self, tiles: list[Rect]) -> list[list[Rect]]:
        return [tiles]
