"""Every route of every scene, against answers from geometry."""

import json
from dataclasses import replace

import numpy as np
import pytest

from tileloupe.cli import main
from tileloupe.interop import mapped
from tileloupe.interop.scenes import SCENES, shapes
from tileloupe.interop.scenes.deferred import AMBIENT, FALLOFF, Deferred
from tileloupe.interop.scenes.moment import Moment
from tileloupe.interop.scenes.reflections import Reflections
from tileloupe.interop.scenes.route import open_route, summaries
from tileloupe.interop.scenes.scene import NUMPY, unit
from tileloupe.interop.scenes.volume import THICK_COLOUR, Volume
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.api import GL
from tileloupe.tiles.background import wait_for

HEAD_ON = Moment(yaw=0, pitch=0, distance=6)


def routes_of(scene):
    marked = [
        pytest.param(n, marks=[] if n == NUMPY else [pytest.mark.gpu]) for n in summaries(scene)
    ]
    return pytest.mark.parametrize("route", marked)


@pytest.fixture
def draw(engine, own):
    def draw(scene, name, moment=HEAD_ON, size=(201, 151)):
        route = own(open_route(scene, name, size, engine.devices))
        wait_for(route.compiling())
        for _ in range(2):  # Nothing of one frame may stay in the next.
            route.frame(engine.timer, moment)
        return route.scene

    return draw


def wall(z, colour=(0, 0, 0)):
    return shapes.panel((-9, -9, z), (18, 0, 0), (0, 18, 0), colour)


@pytest.mark.parametrize("scene", SCENES.values())
def test_the_kernel_compiles(own, scene):
    assert own(Compiler(90, 13000)).request(scene.kernel().code).result().startswith(b"\x7fELF")


@routes_of(Volume)
@pytest.mark.parametrize(("wall_z", "thickness"), [(1.5, 0), (0, 1), (-3, 2)])
def test_a_wall_hides_the_volume_behind_it(draw, route, wall_z, thickness):
    class Fog(Volume):
        extinction = 0.8

        def meshes(self):
            return wall(wall_z, (0, 0, 1))

        def densities(self):
            return np.ones((2, 2, 2), np.float32)

    picture = draw(Fog, route).picture.read()
    behind, opacity = picture[0, 0, :3], 1 - np.exp(-0.8 * thickness)
    assert behind.tolist() == [0, 0, round(255 * (0.6 + 0.4 * 0.48))]
    expected = 255 * opacity * THICK_COLOUR + (1 - opacity) * behind
    np.testing.assert_allclose(picture[75, 100, :3], expected, atol=0.51)
    assert thickness or (picture[..., :3] == behind).all()


@routes_of(Deferred)
def test_a_light_falls_off_by_distance_and_angle(draw, route):
    class Lamp(Deferred):
        def meshes(self):
            return wall(-2, (0.5,) * 3)

        def lights(self, moment):
            return np.array([[4, 0, -1, 0, 200, 0], [0, 0, -5, 400, 0, 0]])

    lit = 200 * 0.5 * (1 / 17**0.5) / (1 + FALLOFF * 17)
    expected = 255 * (AMBIENT * 0.5 + np.array([0, lit, 0]))
    np.testing.assert_allclose(draw(Lamp, route).picture.read()[75, 100, :3], expected, atol=0.51)


@pytest.mark.gpu
@pytest.mark.parametrize("route", Deferred.routes)
def test_a_position_arrives_bit_for_bit(engine, own, route, cupy):
    position, device = np.array([-1.5, 0.001, 1000, 1], np.float32), engine.devices.cuda.device
    scene = own(Deferred((8, 4), route))
    scene.build()
    scene.inputs[0].framebuffer.draw_into()
    GL.glClearBufferfv(GL.GL_COLOR, 0, position)
    port, found = scene.ports(device)[0], cupy.zeros((4, 8, 4), "f4")
    with mapped(*filter(None, [port.send()])) as views:
        if address := port.plane(next(iter(views), None)).address:
            device.wait()
            device.driver.call("cuMemcpyDtoD", found.data.ptr, address, found.nbytes)
        else:
            views[0].copy_to(found)
    assert found.get().tobytes() == position.tobytes() * 32


@routes_of(Reflections)
def test_a_flat_mirror_gives_the_mirror_image(draw, route):
    class Flat(Reflections):
        def meshes(self):
            return shapes.sphere((0.4, 0.2, 1), 0.5, (1, 0, 0), 8)

        def mirror(self):
            return wall(-1)

    scene = draw(Flat, route, replace(HEAD_ON, yaw=0.3, pitch=0.1))
    images = scene.output.read()
    assert images[:, 3].all()
    np.testing.assert_allclose(images[:, :3], scene.constants * (1, 1, -1) - (0, 0, 2), atol=2e-3)
    clip = replace(HEAD_ON, yaw=0.3, pitch=0.1).view_projection(scene.size) @ (0.4, 0.2, -3, 1)
    x, y = ((clip[:2] / clip[3] + 1) / 2 * scene.size).astype(int)
    assert scene.picture.read()[y, x, 0] > 40


@routes_of(Reflections)
def test_on_a_sphere_the_law_of_reflection_holds_within_the_stated_angle(draw, route):
    moment, centre, radius = Moment(seconds=2), np.array([0, 0.1, 0]), 1.25
    scene = draw(Reflections, route, moment, size=(640, 480))
    images, vertices = scene.output.read(), scene.constants @ moment.turntable[:3, :3].T
    is_seen, rays, from_centre = (
        images[:, 3] == 1,
        unit(images[:, :3] - moment.eye),
        moment.eye - centre,
    )
    along = -rays[is_seen] @ from_centre
    reach = along - np.sqrt(along**2 - from_centre @ from_centre + radius**2)
    points = moment.eye + rays[is_seen] * reach[:, None]
    bisectors = unit(unit(moment.eye - points) + unit(vertices[is_seen] - points))
    cosines = (bisectors * unit(points - centre)).sum(axis=1)
    misses = np.degrees(np.arccos(cosines.clip(max=1)))
    assert misses.max() < 1.5  # At the rim, a grazing ray meets the facets far from the sphere.
    assert np.median(misses) < 0.05
    assert is_seen[(vertices - centre) @ from_centre > 0].all()
    is_behind = unit(vertices - moment.eye) @ unit(-from_centre) > np.cos(0.15)
    is_behind &= np.linalg.norm(vertices - moment.eye, axis=1) > 6.5
    assert is_behind.any()
    assert not is_seen[is_behind].any()


@pytest.mark.parametrize("name", SCENES)
def test_bench_races_the_routes_or_labels_the_reference(engine, capsys, tmp_path, name):
    page = tmp_path / "r.html"
    assert (
        main(["bench", "--scene", name, "--size", "320x200", "--json", "--report", str(page)]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    ran = {each["strategy"]: each for each in report["results"] if "unavailable" not in each}
    assert report["scene"] == name
    assert all(each["stages"]["render_ms"] > 0 < each["transfer_ms"] for each in ran.values())
    assert report["verdict"][0] in page.read_text(encoding="utf-8")
    if engine.devices.sharing:
        assert list(ran) == list(SCENES[name].routes)
        assert {each["size"] for each in ran.values()} == {"320x200"}
        assert all(
            each["pixels_beyond_tolerance"] <= 2 < each["checked_pixels"] for each in ran.values()
        )
    elif not engine.devices.cuda:
        assert [(route, each["size"]) for route, each in ran.items()] == [(NUMPY, "273x171")]
        assert "NumPy reference at reduced size" in report["verdict"][0]


def test_a_named_route_never_falls_back(engine, monkeypatch):
    monkeypatch.setattr(engine.devices, "sharing", None)
    monkeypatch.setattr(engine.devices, "advice", "GL is on another GPU")
    with pytest.raises(GpuError, match="blit is unavailable"):
        open_route(Volume, "blit", (8, 8), engine.devices)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--scene teapot", "it takes volume, deferred, reflections"),
        ("--scene volume -f invert", "no file and no filter"),
        ("--scene volume --strategy cuda-atlas", "blit, pixel-buffer, host, numpy"),
        ("bench --scene volume --tiles 64", "takes --size"),
    ],
)
def test_a_wrong_call_is_explained(capsys, words, cause):
    assert main(words.split()) == 2
    assert cause in capsys.readouterr().err
