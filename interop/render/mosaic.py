"""Drawing result tiles into the bound framebuffer."""

import math
import operator
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from tileloupe.interop.gl.state import ask
from tileloupe.interop.render.difference import tolerance_for
from tileloupe.interop.render.footprints import DrawArea, draw_areas
from tileloupe.interop.render.halving import patches_after
from tileloupe.interop.render.results import Patch, Results
from tileloupe.interop.render.samplers import UNITS, Samplers
from tileloupe.interop.render.viewport import Viewport
from tileloupe.kernels.compile.shaders import read_source
from tileloupe.kernels.evaluate.job import Job
from tileloupe.kernels.gl.api import GL, as_buffer
from tileloupe.kernels.gl.program import GROUP_SIDE, Call, Program, ProgramCache
from tileloupe.kernels.gl.renderer import Renderer
from tileloupe.kernels.gl.texture import Texture, full_scale
from tileloupe.tiles.colour import Conversion
from tileloupe.tiles.display import MOST_LIGHT, Display, colours_in
from tileloupe.tiles.grid import TILE_SIZE, Rect, merge_tiles, tiles_touching
from tileloupe.tiles.pixels import LANES, PixelFormat
from tileloupe.tiles.pyramid import reduced

BACKGROUND = (30, 31, 34)
_BACKGROUND_SHARES = BACKGROUND[0] / 255, BACKGROUND[1] / 255, BACKGROUND[2] / 255
_LEAST_MARK, _MAP_COLOURS = 12, 256
_COMPUTES = f"GROUP_SIDE {GROUP_SIDE}"
# More than any frame uses, so that a recording of the last frame keeps its programs.
MOST_PROGRAMS = 16
_MAP_UNIT, _PROFILE_UNIT = 2 * UNITS, 2 * UNITS + 1


@dataclass(frozen=True)
class DrawOptions:
    """The settings with which the mosaic draws results."""

    display: Display | None = None
    """None shows the tile's first channels from black to white."""
    grid: bool = False
    shift: int = 0
    """How far the picture is moved to the right, in device pixels."""
    marks_clipping: bool = False
    amplification: float | None = None
    """The gain for a difference. None marks the pixels that are beyond the tolerance instead."""
    scales_alpha: bool = False
    """Whether a difference takes alpha as opacity, and not by value."""
    target: int = 0
    """A texture from `Mosaic.direct_target` to write into, ignoring depth and scissors; or 0."""
    call: Call = operator.call
    """Makes the GL calls that a replay repeats. Uniforms that are set otherwise must not change
    between replays."""


class Mosaic:
    """The renderer that draws result tiles on the screen as one picture.

    It applies the display's ranges and colours, and averages over each pixel when zoomed out.
    """

    def __init__(self, renderer: Renderer) -> None:
        self._is_software = renderer.is_software
        self._computes = renderer.prefers_compute
        self._programs = ProgramCache()
        self._tables: tuple[bytes, ...] = ()
        self._displays = WeakKeyDictionary[Program, tuple[Display, PixelFormat]]()
        self._map_texture = Texture(_MAP_COLOURS, LANES, np.dtype(np.uint8))
        self._profile: tuple[Conversion, Texture] | None = None
        for defines in ([], self._minifying()):  # Compile now, or the first zoom would stall.
            if self._computes:
                defines.append(_COMPUTES)
            self._use("mosaic.glsl", *defines)

    def _minifying(self, has_tile_textures: bool = False) -> list[str]:
        """The defines for zooming out. On a GPU all strategies share them, so they round alike."""
        if has_tile_textures or not self._is_software:
            return ["MINIFIES", "CROSSES_TEXTURES"]
        return ["MINIFIES"]

    def _use(self, file: str, *defines: str, call: Call = operator.call) -> Program:
        """Bind the program for these defines.

        Each case has its own, since software GL pays even for a branch that it does not take.
        """
        program = self._programs.get((file, *defines), partial(_new_program, file, defines))
        self._programs.trim(MOST_PROGRAMS)
        program.use(call)
        return program

    def clear(self, buffers: int = GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT) -> None:
        GL.glClearColor(*_BACKGROUND_SHARES, 1)
        GL.glClear(buffers)

    def clear_around(self, region: Rect, viewport: Viewport) -> None:
        """Clear only what lies outside a region that is about to be drawn. A full clear is slow."""
        inner = viewport.screen_region(region).grown(-1, -1)  # Its rim may be covered only in part.
        GL.glEnable(GL.GL_SCISSOR_TEST)
        for strip in Rect(0, 0, viewport.width, viewport.height).without(inner):
            GL.glScissor(strip.x, viewport.height - strip.bottom, strip.width, strip.height)
            self.clear(GL.GL_COLOR_BUFFER_BIT)
        GL.glDisable(GL.GL_SCISSOR_TEST)

    def direct_target(self) -> int:
        """The bound framebuffer's RGBA8 texture if a compute shader should fill it, or else 0."""
        if not self._computes:
            return 0
        kind, name = (
            ask("glGetFramebufferAttachmentParameteriv", GL.GL_DRAW_FRAMEBUFFER, *fact)
            for fact in (
                (GL.GL_COLOR_ATTACHMENT0, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE),
                (GL.GL_COLOR_ATTACHMENT0, GL.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME),
            )
        )
        return name if kind == GL.GL_TEXTURE else 0

    def draw(
        self,
        results: Results,
        job: Job,
        viewport: Viewport,
        options: DrawOptions,
        *,
        halvings: int = 0,
        minus: tuple[Results, Job] | None = None,
    ) -> None:
        """Draw every tile of the job's view that has its result. With `minus`, where two differ."""
        display, call = options.display or Display.plain(job.source.format), options.call
        view, viewport = reduced(job.view, halvings), viewport.at_level(job.level + halvings)
        width, height = (side / (1 << halvings) for side in job.bounds[2:])
        # At a texel to a pixel, a last texel that is cut by the image's edge still needs its share.
        minifies = viewport.zoom < 1 or not (width.is_integer() and height.is_integer())
        samplers = [Samplers(results, halvings, minifies, call)]
        if others := minus[0] if minus else None:
            samplers.append(Samplers(others, halvings, minifies, call, is_second_side=True))
        defines = self._minifying(any(s.crosses_textures for s in samplers)) if minifies else []
        if minus:  # A difference is one of samples, and has a gain of its own.
            display = replace(display, applies_profile=False, exposure=0)
        if conversion := display.conversion:
            defines.append(_define_for(conversion))
            if not conversion.is_linear:
                call(self._bind_profile, conversion)
        if display.is_linear or conversion:
            defines.append("IS_LINEAR")
        layout = job.image.format
        if layout.associated and display.shows_alpha(layout):
            defines.append("IS_ASSOCIATED")
        if minus:
            program = self._difference(job, minus[1], options, defines)
        else:
            if options.marks_clipping:
                defines.append("MARKS_CLIPPING")
            if any(tables := _tables_of(display, layout)):
                defines.append("HAS_MAP" if display.map_in_use else "HAS_TABLES")
                call(self._bind_tables, tables)
            if options.target:
                defines.append(_COMPUTES)
                access = GL.GL_WRITE_ONLY, GL.GL_RGBA8
                call(GL.glBindImageTexture, 0, options.target, 0, False, 0, *access)
            program = self._use("mosaic.glsl", *defines, call=call)
        _set_view(program, view, viewport, (width, height))
        GL.glUniform1f(program["shift"], options.shift)
        GL.glUniform1i(program["shows_grid"], options.grid)
        GL.glUniform1i(program["tile_side"], TILE_SIZE >> halvings)
        if self._displays.get(program) != (display, layout):
            self._displays[program] = display, layout
            _set_display(program, display, layout, uses_tables=not minus)
        current = results.slot_table.current(job)
        if minus:
            current = current & minus[0].slot_table.current(minus[1].over(job.view))
        regions = merge_tiles(current, tiles_touching(job.view), job.bounds)
        if minifies:
            areas = draw_areas(regions, halvings, (width, height), viewport)
        else:
            screen = Rect(0, 0, viewport.width, viewport.height)
            areas = [DrawArea(region, screen) for region in regions]
        for area in areas:
            readable = reduced(area.region, halvings)
            x, y, across, down = readable.moved(-view.x, -view.y)
            call(GL.glUniform4i, program["readable"], x, y, x + across - 1, y + down - 1)
            for patches in _patches_of(area.region, results, halvings, others):
                for side, patch in zip(samplers, patches, strict=True):
                    side.bind(program, patch, readable)
                region = patches[0].region
                call(GL.glUniform4i, program["region"], *region.moved(-view.x, -view.y))
                box = viewport.screen_region(region)
                if minifies:  # The shader decides which patch draws a pixel on the border.
                    box = box.grown(1, 1).clipped(area.screen)
                _fill(program, box.moved(options.shift, 0), viewport.height, call)
        if program.is_compute:
            call(GL.glMemoryBarrier, GL.GL_ALL_BARRIER_BITS)

    def mark_damage(
        self, regions: Collection[Rect], viewport: Viewport, options: DrawOptions
    ) -> None:
        if not regions:
            return
        program = self._use("damage.glsl")
        for region in _joined(regions):
            # At least a few stripes, however far away.
            box = viewport.screen_region(region)
            if box.area:
                box = box.grown(*(max(_LEAST_MARK - side, 0) // 2 for side in box[2:]))
                program.cover(box.x + options.shift, viewport.height - box.bottom, *box[2:])

    def _bind_tables(self, tables: tuple[bytes, ...]) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + _MAP_UNIT)
        if tables != self._tables:
            self._tables, rgba = tables, np.zeros((LANES, _MAP_COLOURS, LANES), np.uint8)
            for row, table in enumerate(tables):
                rgba[row, :, :3] = colours_in(table) if table else 0
            self._map_texture.upload(Rect(0, 0, _MAP_COLOURS, LANES), rgba)
        self._map_texture.bind()
        GL.glActiveTexture(GL.GL_TEXTURE0)

    def _bind_profile(self, conversion: Conversion) -> None:
        GL.glActiveTexture(GL.GL_TEXTURE0 + _PROFILE_UNIT)
        try:
            if not (self._profile and self._profile[0] is conversion):
                self._close_profile()
                self._profile = conversion, _texture_of(conversion)
            self._profile[1].bind()
        finally:
            GL.glActiveTexture(GL.GL_TEXTURE0)

    def _close_profile(self) -> None:
        if self._profile:
            self._profile[1].close()
        self._profile = None

    def _difference(
        self, job: Job, other: Job, options: DrawOptions, defines: list[str]
    ) -> Program:
        if options.amplification:
            defines = [*defines, "AMPLIFIES"]
        program = self._use("mosaic.glsl", "DIFFERENCE", *defines)
        own, others = job.image.format, other.image.format
        GL.glUniform2f(program["scales"], full_scale(own.tile_dtype), full_scale(others.tile_dtype))
        GL.glUniform1f(program["tolerance"], tolerance_for(own, own.white))
        GL.glUniform1f(program["amplification"], options.amplification or 1)
        is_scaled = options.scales_alpha and own.has_alpha and others.has_alpha
        GL.glUniform1f(program["other_opacity"], own.white / others.white if is_scaled else 1)
        for name, layout in (("divided", own), ("other_divided", others)):
            divided = layout.associated or () if own.associated != others.associated else ()
            GL.glUniform4i(program[name], *(each in divided for each in layout.lane_channels))
        return program

    def close(self) -> None:
        self._programs.trim(0)
        self._map_texture.close()
        self._close_profile()


def _define_for(conversion: Conversion) -> str:
    if conversion.is_linear:
        return "HAS_PRIMARIES"
    return "HAS_CURVES" if conversion.cube is None else "HAS_CUBE"


def _texture_of(conversion: Conversion) -> Texture:
    """Its curves or its cube, laid out as mosaic.glsl reads them."""
    table = conversion.curves if conversion.cube is None else conversion.cube
    assert table is not None
    rows = table.reshape(-1, len(table), 3)
    texture = Texture(len(table), len(rows), np.dtype(np.float32))
    texture.upload(texture.bounds, np.pad(rows, ((0, 0), (0, 0), (0, 1))))
    return texture


def _joined(regions: Iterable[Rect]) -> list[Rect]:
    """Join regions that are neighbours in a row. A file that has vanished fails tile by tile."""
    rows: list[Rect] = []
    for region in sorted(regions, key=lambda each: (each.y, each.height, each.x)):
        if rows and rows[-1][1::2] == region[1::2] and region.x <= rows[-1].right:
            rows[-1] = rows[-1]._replace(width=max(rows[-1].right, region.right) - rows[-1].x)
        else:
            rows.append(region)
    return rows


def _new_program(file: str, defines: Collection[str]) -> Program:
    lines = "".join(f"#define {define}\n" for define in defines)
    program = Program(lines + read_source(__package__, file), _COMPUTES in defines)
    program.use()
    for unit in range(UNITS):
        GL.glUniform1i(program[f"results[{unit}]"], unit)
        GL.glUniform1i(program[f"others[{unit}]"], UNITS + unit)
    GL.glUniform1i(program["colour_map"], _MAP_UNIT)
    GL.glUniform1i(program["profile"], _PROFILE_UNIT)
    GL.glUniform2f(program["share_bounds"], -MOST_LIGHT, MOST_LIGHT)
    GL.glUniform3f(program["background"], *_BACKGROUND_SHARES)
    return program


def _set_view(
    program: Program, view: Rect, viewport: Viewport, image_size: tuple[float, float]
) -> None:
    """Positions count from the view's corner, so that float32 is exact enough in any image."""
    x, y = view.x, view.y
    corner = viewport.left - x, viewport.top - y
    GL.glUniform4f(program["camera"], *corner, 1 / viewport.zoom, viewport.height)
    GL.glUniform4f(program["image_edges"], -x, -y, image_size[0] - x, image_size[1] - y)


def _tables_of(display: Display, layout: PixelFormat) -> tuple[bytes, ...]:
    """The colour map, or else the look-up table of each lane that has one."""
    if colour_map := display.map_in_use:
        return (colour_map.table,)
    lanes = {lane: c for c, lane in layout.channel_lanes.items() if c in display.channels}
    return tuple(display.table_of(lanes[lane]) if lane in lanes else b"" for lane in range(LANES))


def _set_display(
    program: Program, display: Display, layout: PixelFormat, uses_tables: bool
) -> None:
    scale, lanes = full_scale(layout.tile_dtype), layout.channel_lanes
    mixing, is_shown = np.zeros((LANES, LANES), np.float32), [0] * LANES
    lows, gains = [0.0] * LANES, [1.0] * LANES
    dark, bright = [math.inf] * LANES, [math.inf] * LANES

    def show(lane: int, low: float, high: float, rgba: tuple[float, ...]) -> None:
        lows[lane], gains[lane] = low / scale, min(scale / (high - low), 1e38)
        mixing[lane], is_shown[lane] = np.divide(rgba, 255), 1

    for channel in lanes.keys() & set(display.channels):
        lane, (low, high) = lanes[channel], display.exposed_range(channel)
        has_table = uses_tables and display.table_of(channel)
        show(lane, low, high, (0, 0, 0, 0) if has_table else (*display.colour_of(channel), 0))
        if scale > 1:  # Between two levels, since a normalised texel is not exact.
            low, high = math.floor(low) + 0.5, math.ceil(high) - 0.5
        dark[lane], bright[lane] = low / scale, high / scale
    if display.shows_alpha(layout):
        show(LANES - 1, layout.black, layout.white, (0, 0, 0, 255))
    GL.glUniformMatrix4fv(program["mixing"], 1, False, as_buffer(mixing))
    if conversion := display.conversion:
        columns = np.ascontiguousarray(conversion.matrix.T, np.float32)
        GL.glUniformMatrix3fv(program["primaries"], 1, False, as_buffer(columns))
    GL.glUniform4i(program["is_shown"], *is_shown)
    GL.glUniform1f(program["least_alpha"], not display.shows_alpha(layout))
    for name, values in (("lows", lows), ("gains", gains), ("dark", dark), ("bright", bright)):
        GL.glUniform4f(program[name], *values)


def _patches_of(
    region: Rect, results: Results, halvings: int, others: Results | None
) -> Iterator[Sequence[Patch]]:
    """Each patch alone, or in pairs that cover the same pixels on both sides of a difference."""
    for patch in patches_after(halvings, results, region):
        if others is None:
            yield (patch,)
            continue
        for other in others.patches(patch.region):
            x = patch.x + other.region.x - patch.region.x
            y = patch.y + other.region.y - patch.region.y
            yield Patch(other.region, patch.texture, x, y), other


def _fill(program: Program, box: Rect, screen_height: int, call: Call) -> None:
    from_below = box.x, screen_height - box.bottom, box.width, box.height
    if program.is_compute:
        call(GL.glUniform4i, program["box"], *from_below)
        program.dispatch(box.width, box.height, call)
    else:
        program.cover(*from_below, call)
