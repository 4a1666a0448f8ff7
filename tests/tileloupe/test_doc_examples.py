"""The commands and code in the README and the docs, on small files of the names that they use."""

import re
import shlex
import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import tileloupe
from tests.radiographs import write_radiographs
from tests.support import ROOT, assert_agrees, noise, run_python

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
PIXELS = noise(520, 530)
COMMANDS_WITHOUT_WINDOW = "run", "objects", "info", "bench", "doctor"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.S)


# The cluster has tests of its own.
LINES = [
    line.partition("#")[0].strip()
    for page in PAGES
    for block in blocks(page, "sh")
    for line in block.replace("\\\n", "").splitlines()
    if line.startswith(("tileloupe ", "scripts/run")) and "--scheduler" not in line
]


@pytest.fixture
def folder(tmp_path):
    for name in ("photo.jpg", "scans/a.png", "more/day 1/b.png", "cells/c.tif"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PIXELS[:90, :90]).save(tmp_path / name)
    tifffile.imwrite(tmp_path / "slide.svs", PIXELS, tile=(256, 256))
    stack = noise(3 * 60, 80, 1, "uint16").reshape(3, 60, 80)
    tifffile.imwrite(tmp_path / "stack.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    for name in ("nuclei.tif", "noisy.tif", "slide.tif", "plate/A1.tif"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        tifffile.imwrite(tmp_path / name, stack[0])
    for number, frame in enumerate(stack, 1):
        tifffile.imwrite(tmp_path / f"x_{number:03}.tif", frame)
    shutil.copy(ROOT / "tests/released/report.json", tmp_path / "colleague.json")
    (tmp_path / "smooth.py").write_text(blocks("kernels.md", "python")[0])
    (tmp_path / "clean.toml").write_text(*blocks("recipes.md", "toml"))
    (tmp_path / "edge.glsl").write_text(*blocks("kernels.md", "glsl"))
    return tmp_path


@pytest.mark.parametrize("line", LINES)
def test_a_command(folder, line):
    if " ct " in line:
        (folder / "ct").mkdir()
        pytest.importorskip("tests.tiles.test_dicom").write_slices(folder / "ct", range(3))
    if "plate.zarr" in line:
        pytest.importorskip("zarr").create_array(folder / "plate.zarr", data=PIXELS)
    if "flat.tif" in line:
        write_radiographs(folder)
    if "align:reference.tif" in line:
        shutil.copy(folder / "good.tif", folder / "reference.tif")
    if "stacks/" in line:
        (folder / "stacks").mkdir()
        notes = {"axes": "ZCYX", "Channel": {"Name": ["GFP", "DAPI"]}}
        planes = noise(6 * 60, 80, 1, "uint16").reshape(3, 2, 60, 80)
        tifffile.imwrite(folder / "stacks/A1.ome.tif", planes, metadata=notes)
    words = shlex.split(re.sub(r"--tiles \S+", "--tiles 1,2", line))[1:]
    if not words or words[0] not in COMMANDS_WITHOUT_WINDOW:
        words += ["--screenshot", "window.png"]
    process = run_python("-m", "tileloupe", *words, cwd=folder)
    assert process.returncode == 0, process.stderr
    for flag in {"-o", "--report", "--screenshot"} & {*words}:
        assert (folder / words[words.index(flag) + 1]).exists()


def test_the_python_page(folder, monkeypatch, qtbot):
    def next_frame():
        frames.append(noise(40, 50, seed=len(frames)))
        if len(frames) == 3:
            names["viewer"].close()
        return frames[-1]

    frames, names = [], {"array": PIXELS, "frame": noise(40, 50), "next_frame": next_frame}
    names["stack"] = noise(3, 20, 30, "uint16")
    monkeypatch.chdir(folder)
    for example in blocks("python.md", "python"):
        exec(example, names)
    assert (names["sharp"].shape, len(frames)) == (PIXELS.shape, 3)
    np.testing.assert_array_equal(names["corner"], PIXELS[:512, :512])


def test_the_kernel(folder, gpu_backend):
    found = tileloupe.process(PIXELS, "edge:gain=3", gpu_backend, kernels=folder / "edge.glsl")
    rise = np.diff(PIXELS.astype(int), axis=1, prepend=PIXELS[:, :1]).clip(0)
    assert_agrees(found, (PIXELS + 3 * rise).clip(0, 255).astype(np.uint8))


def test_the_python_kernel(folder):
    found = tileloupe.process(PIXELS, "smooth:radius=5", kernels=folder / "smooth.py")
    assert_agrees(found, tileloupe.process(PIXELS, "box:radius=5"))


@pytest.mark.gpu
def test_the_interop_page(engine, cupy):
    from tileloupe.interop.gl.buffer import Buffer
    from tileloupe.kernels.gl.api import GL
    from tileloupe.kernels.gl.formats import BY_NAME
    from tileloupe.kernels.gl.texture import Framebuffer, Texture

    targets = [Texture(8, 4, BY_NAME[name]) for name in ("GL_RGBA8", "GL_DEPTH_COMPONENT32F")]
    (screen := Framebuffer(targets)).draw_into()
    GL.glUseProgram(0)
    GL.glClear(GL.GL_DEPTH_BUFFER_BIT)
    vertices, zeros = Buffer((2, 3)), np.zeros(6, np.float32)
    vertices.write_from(zeros.ctypes.data)
    from_1_to_3 = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -2, -3], [0, 0, -1, 0]]
    names = {"vertex_buffer": vertices.name, "projection": np.array(from_1_to_3)}
    exec(*blocks("interop.md", "python"), names)
    np.testing.assert_allclose(names["distances"].get(), 3, rtol=1e-5)
    np.testing.assert_allclose(vertices.read(), [[0, 0.01, 0]] * 2)
    for each in (names["capture"], names["vertices"], vertices, screen, *targets):
        each.close()
