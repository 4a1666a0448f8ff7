"""The CUDA kernel that reduces a region, with no GL."""

from concurrent.futures import wait
from contextlib import closing
from itertools import product

import numpy as np
import pytest

from tests.support import noise
from tileloupe.kernels.cuda.compiler import Compiler
from tileloupe.kernels.cuda.device import Device
from tileloupe.kernels.cuda.driver import started_driver
from tileloupe.kernels.cuda.foreign import StridedSamples
from tileloupe.kernels.cuda.halving import MOST_HALVINGS, CudaHalving, halving_kernel
from tileloupe.kernels.cuda.kernel import Sink, SinkKind
from tileloupe.kernels.cuda.memory import DeviceBuffer, DeviceImage
from tileloupe.kernels.cuda.staging import SampleStage
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.pixels import PixelFormat, to_rgba
from tileloupe.tiles.pyramid import halve, reduced

HALVINGS = range(1, MOST_HALVINGS + 1)


@pytest.fixture
def device():
    with closing(Device.on(started_driver(), 0)) as device, device.current():
        yield device


def halved(device, stored, halvings, view=lambda stored: stored):
    pixels = view(stored)
    layout, region = PixelFormat.of(pixels), Rect(0, 0, *pixels.shape[1::-1])
    result = reduced(region, halvings)
    with (
        closing(DeviceBuffer(device, stored.nbytes)) as samples,
        closing(DeviceImage(device, *result[2:], pixels.dtype)) as image,
    ):
        samples.write(stored)
        offset = pixels.ctypes.data - stored.ctypes.data
        corner = StridedSamples(samples.address + offset, pixels.strides)
        halving = CudaHalving(corner, layout.lane_channels, layout, halvings, SinkKind.LINEAR)
        halving.launch(device, region, Sink(image.address, image.pitch))
        return image.read(result)


def test_it_compiles_for_every_type_and_both_sinks():
    kinds = product(map(np.dtype, ("u1", "u2", "f4")), (SinkKind.SURFACE, SinkKind.LINEAR))
    kernels = [
        halving_kernel(dtype, n % (MOST_HALVINGS + 1), n < 3, n % 2 == 0, sink)
        for n, (dtype, sink) in enumerate(kinds)
    ]
    with closing(Compiler(90, 13000)) as compiler:
        cubins = wait([compiler.request(kernel.code) for kernel in kernels]).done
    assert {cubin.result()[:4] for cubin in cubins} == {b"\x7fELF"}


@pytest.mark.gpu
@pytest.mark.parametrize("halvings", HALVINGS)
@pytest.mark.parametrize(
    ("channels", "dtype"),
    [(4, "uint8"), (3, "uint8"), (1, "uint16"), (4, "uint16"), (2, "float32")],
)
def test_each_halving_is_the_pyramids(device, channels, dtype, halvings):
    pixels = expected = noise(72, 264, channels, dtype)
    if dtype == "float32":
        pixels[noise(72, 264, channels, seed=1) < 200] = np.nan
    layout = PixelFormat.of(pixels)
    for _ in range(halvings):
        expected = halve(expected, layout)
    tolerance = 1e-6 if dtype == "float32" else int(layout.has_alpha)
    found = halved(device, pixels, halvings).astype(float)
    np.testing.assert_allclose(found, to_rgba(expected, layout), rtol=0, atol=tolerance)


@pytest.mark.gpu
@pytest.mark.parametrize("halvings", HALVINGS)
@pytest.mark.parametrize("shape", [(1, 1), (37, 259), (11, 5)])
def test_a_pixel_at_the_edge_is_the_mean_of_what_the_image_has_there(device, shape, halvings):
    pixels = sums = noise(*shape, 4, "float32")
    counts = np.ones_like(pixels)
    for axis in (0, 1):
        starts = range(0, shape[axis], 1 << halvings)
        sums, counts = (np.add.reduceat(each, starts, axis) for each in (sums, counts))
    np.testing.assert_allclose(halved(device, pixels, halvings), sums / counts, rtol=0, atol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize(
    "view",
    [lambda a: a[::-1, ::-1], lambda a: a[1:, 3:, ::-1], lambda a: a.reshape(4, 21, 35).T],
    ids=["flipped", "cropped BGR", "planes"],
)
def test_any_steps_give_what_a_contiguous_copy_gives(device, view):
    stored = noise(21, 35, 4)
    expected = halved(device, np.ascontiguousarray(view(stored)), 2)
    np.testing.assert_array_equal(halved(device, stored, 2, view), expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("channels", "dtype"), [(1, "uint16"), (2, "uint8"), (3, "uint8"), (1, "int16"), (3, "float32")]
)
def test_staged_samples_fill_their_part_of_an_image_and_no_more(device, channels, dtype):
    pixels, part = noise(37, 45, channels, dtype), Rect(19, 3, 45, 37)
    layout, whole = PixelFormat.of(pixels), Rect(0, 0, part.right, part.bottom)
    with (
        closing(SampleStage(device)) as stage,
        closing(DeviceImage(device, *whole[2:], layout.tile_dtype)) as image,
    ):
        image.clear()
        stage.spread(pixels.astype(layout.tile_dtype), layout, image, part)
        found = image.read(whole)
    expected = np.pad(to_rgba(pixels, layout), ((part.y, 0), (part.x, 0), (0, 0)))
    np.testing.assert_array_equal(found, expected)
