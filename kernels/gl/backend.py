"""Evaluating a chain with fragment or compute shaders."""

from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache, partial

import numpy as np

from tileloupe.kernels.compile import shaders
from tileloupe.kernels.compile.passes import (
    PLANE_COUNT,
    SCRATCH_DTYPE,
    BufferId,
    Pass,
    portable_passes,
)
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.evaluate.resident import Residents
from tileloupe.kernels.gl.api import GL, as_buffer
from tileloupe.kernels.gl.program import Program, ProgramCache
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.stopwatch import GlStopwatch
from tileloupe.kernels.gl.texture import Texture, full_scale
from tileloupe.tiles.grid import Rect, divide_up

_SPARE_PROGRAMS = 32
_GROUP_SIZE = 32, 8


class Mode(Enum):
    """The kind of shader that a pass runs as."""

    FRAGMENT = auto()
    WRAPPING_FRAGMENT = auto()
    """For a target that the region may wrap around. Testing for that costs every pixel a little."""
    COMPUTE = auto()


def _rows_per_invocation(each: Pass) -> int:
    return 1 if each.sweep else 4


@lru_cache(maxsize=64)
def shader_code(each: Pass, mode: Mode) -> str:
    scales = [full_scale(dtype) for dtype in each.input_dtypes]
    return "\n".join(
        (
            shaders.defines_of(each),
            *(f"#define SCALE_{index} {scales[index]}" for index in range(PLANE_COUNT)),
            f"#define OUTPUT_SCALE {full_scale(each.output_dtype)}",
            f"#define MAY_WRAP {int(mode is Mode.WRAPPING_FRAGMENT)}",
            f"#define INVOCATION_ROWS {_rows_per_invocation(each)}",
            shaders.read_source("tileloupe.kernels.gl", "prelude.glsl"),
            shaders.portable_code(each),
            shaders.read_source(
                "tileloupe.kernels.gl", "compute.glsl" if mode is Mode.COMPUTE else "fragment.glsl"
            ),
        )
    )


class GlBoundPass:
    """A pass with its program and inputs bound, to be drawn before the backend is next used."""

    def __init__(self, program: Program, each: Pass, mode: Mode) -> None:
        self._program, self._pass, self._mode = program, each, mode
        self._region_location = program["region"]
        self._placement: tuple[int, ...] = ()
        self._viewport: tuple[int, ...] = ()

    def draw(self, region: Rect, target: Texture, x: int, y: int) -> None:
        """Compute `region` into `target` from texel (x, y) on, wrapping at the target's edges."""
        GL.glUniform4i(self._region_location, *region)
        if (placement := (x, y, target.width, target.height)) != self._placement:
            self._placement = placement
            GL.glUniform4i(self._program["placement"], *placement)
        if self._mode is Mode.COMPUTE:
            self._dispatch(region, target)
            return
        target.bind_framebuffer()
        viewport = x, y, region.width, region.height
        if self._mode is Mode.WRAPPING_FRAGMENT:
            left, width = (
                (x, region.width) if x + region.width <= target.width else (0, target.width)
            )
            top, rows = (
                (y, region.height) if y + region.height <= target.height else (0, target.height)
            )
            viewport = left, top, width, rows
        # Tile after tile has the same one, and every call counts there.
        if viewport != self._viewport:
            self._viewport = viewport
            GL.glViewport(*viewport)
        self._program.draw()

    def _dispatch(self, region: Rect, target: Texture) -> None:
        across, down = _GROUP_SIZE[0], _GROUP_SIZE[1] * _rows_per_invocation(self._pass)
        GL.glBindImageTexture(0, target.name, 0, False, 0, GL.GL_WRITE_ONLY, target.storage_format)
        GL.glDispatchCompute(divide_up(region.width, across), divide_up(region.height, down), 1)
        GL.glMemoryBarrier(GL.GL_ALL_BARRIER_BITS)


class GlBackend:
    """The backend that runs a job's passes as shaders, and owns the textures for them."""

    def __init__(self) -> None:
        self.residents = Residents(Texture)
        self._scratch: dict[int, Texture] = {}
        self._programs = ProgramCache()
        # A software renderer's work is the host's, so there the host's clock is the right one.
        self.stopwatch = None if Renderer.current().is_software else GlStopwatch()
        GL.glDisable(GL.GL_DITHER)

    def compile(self, job: Job, mode: Mode = Mode.FRAGMENT) -> None:
        for each in (passes := portable_passes(job.plan)):
            self._program(each, mode)
        self._programs.trim(len(passes) + _SPARE_PROGRAMS)

    def prepare(self, job: Job, mode: Mode = Mode.FRAGMENT) -> None:
        """Upload, compile and allocate, so that `begin` only draws."""
        self.compile(job, mode)
        self.residents.load(job)
        for each in portable_passes(job.plan):
            if each.output is not None:
                self._reserve(each.output, [each.region_for(r, job.bounds) for r in job.regions])

    def begin(self, job: Job, region: Rect, mode: Mode = Mode.FRAGMENT) -> GlBoundPass:
        """Draw all passes but the last, which the caller aims at its own textures."""
        *earlier, last = portable_passes(job.plan)
        planes = self.residents.planes()
        for each in earlier:
            assert each.output is not None
            covered, scratch = each.region_for(region, job.bounds), self._scratch[each.output]
            self._bind(each, planes, Mode.COMPUTE if mode is Mode.COMPUTE else Mode.FRAGMENT).draw(
                covered, scratch, 0, 0
            )
            planes[each.output] = scratch, covered
        return self._bind(last, planes, mode)

    def _bind(
        self, each: Pass, planes: dict[BufferId, tuple[Texture, Rect]], mode: Mode
    ) -> GlBoundPass:
        program = self._program(each, mode)
        program.use()
        # In reverse, so that unit 0 is left active for everyone else.
        for unit, buffer in reversed(list(enumerate(each.inputs))):
            texture, held = planes[buffer]
            GL.glActiveTexture(GL.GL_TEXTURE0 + unit)
            texture.bind()
            last_pixel = held.right - 1, held.bottom - 1
            GL.glUniform4i(program[f"extents[{unit}]"], held.x, held.y, *last_pixel)
        for name, value in shaders.range_of(each).items():
            GL.glUniform1f(program[name], value)
        if each.points:
            _set_floats(program["constants"], shaders.constants_of(each))
        if each.sweep:
            GL.glUniform1i(program["radius"], max(each.sweep.reach))
        if each.sweep and each.sweep.table:
            _set_floats(program["table"], each.sweep.table)
        return GlBoundPass(program, each, mode)

    def _program(self, each: Pass, mode: Mode) -> Program:
        code = shader_code(each, mode)
        return self._programs.get(code, partial(_new_program, code, mode))

    def _reserve(self, buffer: int, regions: Sequence[Rect]) -> None:
        width, height = max(r.width for r in regions), max(r.height for r in regions)
        if held := self._scratch.get(buffer):
            if held.width >= width and held.height >= height:
                return
            width, height = max(width, held.width), max(height, held.height)
            self._scratch.pop(buffer).close()
        self._scratch[buffer] = Texture(width, height, SCRATCH_DTYPE)

    def release_images(self) -> None:
        self.residents.close()
        while self._scratch:
            self._scratch.popitem()[1].close()

    def close(self) -> None:
        self.release_images()
        if self.stopwatch:
            self.stopwatch.close()
        self._programs.trim(0)


def _new_program(code: str, mode: Mode) -> Program:
    program = Program(code, mode is Mode.COMPUTE)
    program.use()
    for unit in range(PLANE_COUNT):
        GL.glUniform1i(program[f"planes[{unit}]"], unit)
    return program


def _set_floats(location: int, values: Sequence[float]) -> None:
    packed = np.zeros(divide_up(len(values), 4) * 4, np.float32)
    packed[: len(values)] = values
    GL.glUniform4fv(location, len(packed) // 4, as_buffer(packed))
