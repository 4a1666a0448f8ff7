"""The Python API on CuPy and PyTorch arrays."""

from types import SimpleNamespace

import numpy as np
import pytest

import tileloupe
from tests.support import noise
from tileloupe.kernels.cuda.driver import Driver

pytestmark = pytest.mark.gpu
CHAIN = ["gaussian:sigma=1", "auto-levels:channels=0"]
PAUSE = 'extern "C" __global__ void pause() { for (int i = 0; i < 100; ++i) __nanosleep(1000000); }'


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
def test_cupy_with_any_type_and_strides_gives_what_numpy_gives(cupy, dtype):
    pixels = noise(6, 300, 70, dtype)
    for view in (lambda a: a.transpose(1, 2, 0)[::-1, ::2], lambda a: a[1], lambda a: a[..., 1:5]):
        result = tileloupe.process(view(cupy.asarray(pixels)), CHAIN)
        assert isinstance(result, cupy.ndarray)
        expected = tileloupe.process(view(pixels), CHAIN, "cuda")
        np.testing.assert_array_equal(result.get(), expected, strict=True)
    np.testing.assert_array_equal(tileloupe.process(cupy.asarray(pixels[0]), []).get(), pixels[0])


def test_no_pixel_passes_through_the_host(cupy, monkeypatch):
    calls, call = [], Driver.call
    monkeypatch.setattr(
        Driver, "call", lambda self, name, *a: calls.append(name) or call(self, name, *a)
    )
    tileloupe.process(cupy.asarray(noise(300, 300)), ["unsharp", "levels"])
    assert "cuLaunchKernel" in calls
    assert not [name for name in calls if "Memcpy" in name]


@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_torch_channels_first_through_a_permuted_view(torch, device):
    planes = noise(3, 40, 50, "float32")
    tensor = torch.tensor(planes, device=device, requires_grad=True)
    result = tileloupe.process(tensor.permute(1, 2, 0), "invert")
    assert (result.device.type, result.dtype) == (device, torch.float32)
    np.testing.assert_array_equal(result.cpu().numpy(), 1 - planes.transpose(1, 2, 0))


def test_what_a_gpu_array_cannot_do(torch):
    with pytest.raises(tileloupe.TileloupeError, match="bfloat16"):
        tileloupe.process(torch.zeros(2, 2, dtype=torch.bfloat16, device="cuda"))
    with pytest.raises(tileloupe.TileloupeError, match="cannot read a GPU array"):
        tileloupe.process(torch.zeros(2, 2, device="cuda"), backend="cpu")


def by_interface(array, **changes):
    return SimpleNamespace(__cuda_array_interface__=array.__cuda_array_interface__ | changes)


def by_dlpack(array):
    return SimpleNamespace(__dlpack__=array.__dlpack__, __dlpack_device__=array.__dlpack_device__)


@pytest.mark.parametrize("wrap", [by_dlpack, by_interface])
def test_another_librarys_array_with_any_strides(cupy, wrap):
    pixels = noise(20, 30, 5, "uint16")
    view = cupy.asarray(pixels)[::-1, ::2, 1:]
    result = tileloupe.process(wrap(view), "invert")
    np.testing.assert_array_equal(cupy.asarray(result).get(), ~pixels[::-1, ::2, 1:])


@pytest.mark.parametrize("wrap", [lambda array: array, by_dlpack, by_interface])
def test_the_producers_stream_is_waited_for(cupy, wrap):
    array, pause = cupy.zeros((64, 64), "u1"), cupy.RawKernel(PAUSE, "pause")
    pause.compile()
    array.fill(1)
    tileloupe.process(wrap(array), "invert")  # Compiling would outlast the pause.
    with cupy.cuda.Stream(non_blocking=True):
        pause((1,), (1,), ())
        array.fill(200)
        assert (cupy.asarray(tileloupe.process(wrap(array), "invert")).get() == 55).all()


def test_torchs_current_stream_is_waited_for(torch):
    tensor = torch.ones(64, 64, dtype=torch.uint8, device="cuda")
    tileloupe.process(tensor.fill_(1), "invert")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert (tileloupe.process(tensor.fill_(200), "invert") == 55).all()


@pytest.mark.parametrize("stream", [None, 1, 2])
def test_default_streams_are_accepted(cupy, stream):
    array = cupy.full((4, 4), 200, "u1")
    cupy.cuda.Device().synchronize()
    result = tileloupe.process(by_interface(array, stream=stream), "invert")
    assert (cupy.asarray(result).get() == 55).all()


@pytest.mark.parametrize("dtype", ["i4", "u4", "i8", "u8"])
def test_wide_integers_are_exact_or_refused(cupy, dtype):
    pixels = np.tile(np.array([0, 10, 100, 200, 1000], dtype), (70, 30))
    np.testing.assert_array_equal(tileloupe.process(cupy.asarray(pixels), "levels").get(), pixels)
    limits, mask = np.iinfo(dtype), tileloupe.process(cupy.asarray(pixels), "threshold:level=50")
    assert mask.get()[0, :5].tolist() == [limits.min] * 2 + [limits.max] * 3
    pair = cupy.asarray(np.dstack([pixels, pixels + 2 * 10**9]))[::-1]
    tileloupe.process(pair, "median:channels=0")
    with pytest.raises(tileloupe.TileloupeError, match="from 2000000000 to 2000001000"):
        tileloupe.process(pair, "median")


def test_the_extent_of_negative_and_missing_samples(cupy):
    with pytest.raises(tileloupe.TileloupeError, match="from -3000000007 to -3000000001"):
        tileloupe.process(cupy.asarray(np.array([[-3000000001, -3000000007]])), "box")
    with pytest.raises(tileloupe.TileloupeError, match=r"from -1e\+300 to 2.5"):
        tileloupe.process(cupy.asarray([[np.nan, -1e300, 2.5, np.inf]]), "box")
    assert np.isnan(tileloupe.process(cupy.full((2, 2), np.nan), "box").get()).all()
