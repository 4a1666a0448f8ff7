"""The same filters in NPP and CuPy."""

import ctypes

import cupy
from cupyx.scipy import ndimage

_REPLICATE_BORDER = 2
_NPP_TYPES = {"uint8": "8u", "uint16": "16u", "float32": "32f"}


class _Pair(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int), ("second", ctypes.c_int))


class _StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device_and_limits", ctypes.c_int * 4),
        ("shared_bytes", ctypes.c_size_t),
        ("capability", ctypes.c_int * 2),
        ("flags_and_reserved", ctypes.c_int * 2),
    )


def _npp(operation, image, *arguments):
    """Bind NPP's call for such an image to the current stream. Arrays stand for their addresses."""
    device = cupy.cuda.Device()
    limits = "MultiProcessorCount", "MaxThreadsPerMultiProcessor", "MaxThreadsPerBlock"
    context = _StreamContext(
        cupy.cuda.get_current_stream().ptr,
        (device.id, *(device.attributes[limit] for limit in limits)),
        device.attributes["MaxSharedMemoryPerBlock"],
        divmod(int(device.compute_capability), 10),
        (1, 0),
    )
    channels = image.shape[2] if image.ndim == 3 else 1
    name = f"nppi{operation}_{_NPP_TYPES[image.dtype.name]}_C{channels}R_Ctx"
    function = getattr(ctypes.CDLL("libnppif.so"), name)
    raw = [ctypes.c_void_p(a.data.ptr) if hasattr(a, "data") else a for a in arguments]

    def call(_kept_alive=arguments):
        if status := function(*raw, context):
            raise RuntimeError(f"{name} gave status {status}")

    return call


def npp_gaussian(image, sigma):
    radius, size = int(4 * sigma + 0.5), _Pair(image.shape[1], image.shape[0])
    weights = cupy.exp(-0.5 * (cupy.arange(-radius, radius + 1) / sigma) ** 2)
    weights, result = (weights / weights.sum()).astype("f4"), cupy.empty_like(image)
    call = _npp(
        "FilterGaussAdvancedBorder",
        image,
        *(image, image.strides[0], size, _Pair(0, 0), result, result.strides[0], size),
        *(len(weights), weights, _REPLICATE_BORDER),
    )
    return lambda: call() or result


def npp_median(image, radius):
    """NPP gets an image that is padded already, so it has no border to deal with."""
    padded = cupy.pad(image, ((radius, radius), (radius, radius), (0, 0))[: image.ndim], "edge")
    size, mask = _Pair(image.shape[1], image.shape[0]), _Pair(2 * radius + 1, 2 * radius + 1)
    scratch_bytes = ctypes.c_uint32()
    _npp("FilterMedianGetBufferSize", image, size, mask, ctypes.byref(scratch_bytes))()
    scratch, result = cupy.empty(scratch_bytes.value + 1, "u1"), cupy.empty_like(image)
    call = _npp(
        "FilterMedian",
        image,
        *(padded[radius:, radius:], padded.strides[0], result, result.strides[0], size),
        *(mask, _Pair(radius, radius), scratch),
    )
    return lambda: call() or result


# The rest take an image and return the result. Those that need signs or fractions give float32.


def gaussian(image, sigma, output=None):
    sigmas = (sigma, sigma, 0)[: image.ndim]
    return ndimage.gaussian_filter(image, sigmas, output=output, mode="nearest")


def square(function, radius):
    size = 2 * radius + 1, 2 * radius + 1, 1
    return lambda image: function(image, size=size[: image.ndim], mode="nearest")


def convolve(matrix):
    weights = cupy.asarray(matrix, "f4")
    by_axes = {2: weights, 3: weights[..., None]}
    return lambda image: ndimage.convolve(image, by_axes[image.ndim], output="f4", mode="nearest")


def sobel(image):
    def along(axis):
        slope = ndimage.correlate1d(image, cupy.array([-1, 0, 1], "f4"), axis, "f4", "nearest")
        return ndimage.correlate1d(slope, cupy.array([1, 2, 1], "f4"), 1 - axis, mode="nearest")

    return cupy.hypot(along(0), along(1))


def unsharp(image, sigma=2):
    return 2 * image.astype("f4", copy=False) - gaussian(image, sigma, "f4")


def subtract_background(image, sigma):
    return image - gaussian(image, sigma, "f4")


def remove_outliers(image):
    median = square(ndimage.median_filter, 1)(image)
    white = 1 if image.dtype.kind == "f" else cupy.iinfo(image.dtype).max
    return cupy.where(cupy.abs(image.astype("f4") - median) > white / 5, median, image)
