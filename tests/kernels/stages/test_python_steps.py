"""A user's Python function as a step."""

import numpy as np
import pytest
from scipy import ndimage

import tileloupe
from tests.support import ROOT, assert_agrees, noise
from tileloupe import TileloupeError
from tileloupe.kernels.chain.recipe import assemble
from tileloupe.kernels.export.digests import digest_of_recipe
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.export.single import export
from tileloupe.tiles.image import ImageFile

BLUR = """\
import tileloupe
from scipy import ndimage

@tileloupe.step(reach="radius", sliders={"radius": (2, 0, 9)}, block=32)
def blur(block, radius):
    if radius == 7:
        raise ValueError("unlucky")
    return ndimage.uniform_filter(block, (2 * radius + 1, 2 * radius + 1, 1), mode="reflect")
"""


@pytest.fixture
def blur_file(tmp_path):
    (tmp_path / "soft.py").write_text(BLUR)
    return tmp_path / "soft.py"


def test_a_file_is_a_step_whose_tiled_result_is_the_whole_images(process, blur_file):
    image = noise(70, 100, 2, "uint16")
    found = process(image, ["flip", "soft:radius=4", "invert"], kernels=blur_file)
    expected = 65535 - ndimage.uniform_filter(image[:, ::-1].astype(float), (9, 9, 1))
    assert found.dtype == "uint16"
    assert_agrees(found, expected, "uint16")


def test_blocks_have_their_halo_and_start_at_the_multiple(process):
    places = np.dstack(np.mgrid[:70, :100]).astype("float32")
    seen = []

    @tileloupe.step(reach=3, block=40, multiple=8)
    def note(block):
        assert (type(block), block.dtype, block.flags.c_contiguous) == (np.ndarray, "f4", True)
        seen.append((*block[0, 0], *block.shape))
        block += 1  # It is the function's own.
        return block

    np.testing.assert_array_equal(process(places, note), places + 1)
    assert seen[:2] == [(0, 0, 48, 48, 2), (0, 32, 48, 56, 2)]
    assert len(seen) == 6


def test_an_undeclared_function_gets_each_whole_frame_once(process):
    array, shapes = noise(2 * 1100, 40, 1, "float32").reshape(2, 1100, 40), []

    def centred(frame):
        shapes.append(frame.shape)
        return frame - frame.mean()

    found = process(array, ["invert", centred, "flip"], axes="TYX")
    assert_agrees(found, (array.mean(axis=(1, 2), keepdims=True) - array)[..., ::-1])
    assert shapes == [(1100, 40, 1)] * 2


def test_a_function_declares_its_results_type_and_channels(process):
    @tileloupe.step(
        reach=0, dtype="int32", channels=["bright", "label"], sliders={"share": (0.5, 0, 1)}
    )
    def classify(block, share, white):
        is_bright = block[..., 0] > share * white
        return np.dstack([is_bright, is_bright * (2**30 + 1)])

    image = noise(20, 30)
    found = process(image, ["classify:share=0.25", "select:label"], kernels=[classify])
    assert found.dtype == "int32"
    np.testing.assert_array_equal(found, (image[..., 0] > 63.75) * (2**30 + 1))


def test_an_exception_comes_with_its_file_and_line(process, blur_file):
    with pytest.raises(TileloupeError, match=r"^soft.py, line 7: ValueError: unlucky$") as caught:
        process(noise(9, 9), "soft:7", kernels=blur_file)
    assert isinstance(caught.value.__cause__, ValueError)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda block: None, "lambda returned NoneType; return an array"),
        (lambda block: block[1:], r"returned \(8, 9, 3\) for a block of \(9, 9, 3\)"),
        (lambda block: block[..., 0], "declare other channels"),
        (lambda block: block * 1j, "returned complex64"),
        (lambda: 0, "TypeError"),
        (tileloupe.step(arrays="cupy")(abs), "(only on the cuda backend|install cupy)"),
    ],
)
def test_a_wrong_result_is_explained(function, message):
    with pytest.raises(TileloupeError, match=message):
        tileloupe.process(noise(9, 9), function, "cpu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("def f(block):\n    return block\n", "has 0 steps, and needs one"),
        ("x = 1\ndef f(:\n", "line 2: SyntaxError"),
        ("\nimport no_such_model\n", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(3)", "line 1: SystemExit"),
        (BLUR.replace("(2, 0, 9)", "(20, 0, 9)"), "line 4: the default of radius must lie within"),
        (BLUR.replace('reach="radius"', "reach=-1"), "line 4: reach must be"),
        (BLUR.replace("block=32", 'arrays="jax"'), "line 4: arrays must be one of"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "bad.py").write_text(text)
    with pytest.raises(TileloupeError, match=message):
        tileloupe.process(noise(9, 9), kernels=tmp_path / "bad.py")


def test_a_recipe_alone_never_loads_code(tmp_path, blur_file):
    tileloupe.save_recipe(tmp_path / "r.toml", "soft:radius=3", kernels=blur_file)
    blur_file.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\n{BLUR}")
    with pytest.raises(TileloupeError, match="there is no filter 'soft'"):
        tileloupe.load_recipe(tmp_path / "r.toml")
    assert not (tmp_path / "ran").exists()
    assert tileloupe.load_recipe(tmp_path / "r.toml", kernels=blur_file) == ["soft:radius=3"]


def test_a_kernel_from_before_a_built_in_step_keeps_its_name(tmp_path):
    (tmp_path / "flip.glsl").write_text("vec4 apply(vec4 v) { return white - v; }")
    image = noise(9, 9)
    for filters in ((), "flip"):
        found = tileloupe.process(image, filters, "gl", kernels=tmp_path / "flip.glsl")
        np.testing.assert_array_equal(found, 255 - image)


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_on_cuda_no_block_goes_through_the_host(request, cupy, monkeypatch, library):
    from tileloupe.kernels.cuda.driver import Driver

    request.getfixturevalue(library)
    calls, call = [], Driver.call
    monkeypatch.setattr(Driver, "call", lambda s, name, *a: calls.append(name) or call(s, name, *a))

    @tileloupe.step(reach=0, arrays=library, block=64)
    def halve(block):
        assert type(block).__module__.startswith(library)
        return block * 0.5

    image = noise(100, 100, 1, "uint16")
    found = tileloupe.process(cupy.asarray(image), ["invert", halve, "flip"]).get()
    assert_agrees(found, (65535 - image[:, ::-1]) / 2, "uint16")
    assert "cuLaunchKernel" in calls
    assert not [name for name in calls if "HtoD" in name or "DtoH" in name]


@pytest.mark.gpu
@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_the_example_network_gives_in_tiles_what_it_gives_whole(torch, backend):
    import runpy

    example = ROOT / "examples" / "denoise_net.py"
    clean = ndimage.gaussian_filter(noise(1200, 1100, 1, "float32")[..., 0], 6)
    clean = (clean - clean.min()) / np.ptp(clean) * 0.6 + 0.2
    noisy = (clean + np.random.default_rng(0).normal(0, 0.05, clean.shape)).astype("f4")
    tiled = tileloupe.process(noisy, backend=backend, kernels=example)
    with torch.no_grad():
        block = torch.from_numpy(noisy[..., None]).to(backend)
        whole = runpy.run_path(str(example))["denoise"](block, 1, 0, 1).cpu().numpy()[..., 0]
    np.testing.assert_allclose(tiled, whole, atol=1e-5)
    assert np.std(tiled - clean) < np.std(noisy - clean) / 2


def write_model(folder, gain):
    folder.mkdir(exist_ok=True)
    (folder / "weights.txt").write_text("1")
    (folder / "gains.py").write_text(f"GAIN = {gain}\n")
    (folder / "late.py").write_text("OFFSET = 1\n")
    (folder / "model.py").write_text(
        "import pickle, tileloupe, gains\n"
        "class Net: pass\n"
        "@tileloupe.step(reach=0, files='weights.txt')\n"
        "def model(block):\n"
        "    import late\n"
        "    pickle.dumps(Net())\n"
        "    return block * gains.GAIN + late.OFFSET\n"
    )
    return folder / "model.py"


def test_each_kernel_has_its_own_neighbours(tmp_path):
    for name, gain in (("a", 2), ("b", 100), ("a", 30)):
        kernel = write_model(tmp_path / name, gain)
        kernel.write_text(f"{kernel.read_text()}# {gain}\n")
        assert tileloupe.process(np.ones((1, 1), "f4"), kernels=kernel).item() == gain + 1


def test_a_changed_neighbour_or_named_file_is_another_recipe(tmp_path):
    def digest():
        return digest_of_recipe(assemble(None, (), [tmp_path / "model.py"])[0], Options())

    write_model(tmp_path, 2)
    digests = [digest(), digest()]
    write_model(tmp_path, 30)
    digests.append(digest())
    (tmp_path / "weights.txt").write_text("2")
    assert digests[0] == digests[1] != digests[2] != digest()


def test_a_decorator_without_brackets_is_explained():
    with pytest.raises(TileloupeError, match="in brackets"):
        tileloupe.step(len)


def test_a_whole_frame_function_before_a_projection_gets_each_frame_once(monkeypatch):
    monkeypatch.setattr("tileloupe.kernels.stages.evaluation._CACHE_BYTES", 2**16)
    stack, calls = noise(6 * 1100, 20, 1, "uint8").reshape(6, 1100, 20), []
    found = tileloupe.process(stack, [lambda a: calls.append(1) or a, "project"], "cpu", axes="ZYX")
    np.testing.assert_array_equal(found, stack.max(0))
    assert len(calls) == 6


def test_an_export_makes_each_frame_once_for_all_its_neighbours(tmp_path):
    np.save(tmp_path / "in.npy", stack := noise(12 * 20, 30, 1, "uint8").reshape(12, 20, 30))
    calls = []
    counted = tileloupe.step(reach=0)(lambda block: calls.append(1) or block)
    chain, _ = assemble(None, [counted, "smooth-frames:radius=3"], ())
    export([ImageFile(tmp_path / "in.npy").stack()], chain, tmp_path / "out.npy", Options("cpu"))
    expected = ndimage.uniform_filter1d(stack.astype(float), 7, 0, mode="nearest")
    assert_agrees(np.load(tmp_path / "out.npy"), expected, "uint8")
    assert len(calls) == 12
