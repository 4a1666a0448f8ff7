"""Times whole calls of `tileloupe.process` on `cuda` beside its peers, and checks every output.

Needs an NVIDIA GPU, CuPy, NPP, OpenCV and torchvision. From the checkout:
python -m benchmarks.calls [arrays] [numpy] [batch] [filters] [small]
"""

import sys
from functools import cache, partial
from statistics import median
from time import perf_counter

import cupy
import cv2
import numpy as np
from cupyx.scipy import ndimage

import tileloupe
from benchmarks import peers
from tileloupe.kernels.evaluate.backends import cuda_evaluator

SIDE = 4096
KINDS = {
    "Grey uint16": ("uint16", 1),
    "Grey uint8": ("uint8", 1),
    "Grey float32": ("float32", 1),
    "RGB uint8": ("uint8", 3),
    "RGBA uint8": ("uint8", 4),
}
GAUSSIAN, MEDIAN = "gaussian:sigma=2", "median:radius=1"
_TURNS, _TURN_S = 3, 0.02
wrong_outputs = []


def square(name, function, *radii):
    return {f"{name}:radius={radius}": peers.square(function, radius) for radius in radii}


def convolution(side):
    matrix = (np.arange(side * side).reshape(side, side) % 7 / 4 / side**2).round(5).tolist()
    return {f"convolve:matrix={matrix}".replace(" ", ""): peers.convolve(matrix)}


IN_CUPY = {
    **{f"gaussian:sigma={s}": partial(peers.gaussian, sigma=s) for s in (1, 2, 8, 64)},
    "unsharp": peers.unsharp,
    "subtract-background:sigma=8": partial(peers.subtract_background, sigma=8),
    **square("box", ndimage.uniform_filter, 1, 64),
    **square("median", ndimage.median_filter, 1, 2, 3, 4, 7),
    "remove-outliers": peers.remove_outliers,
    **square("erode", ndimage.grey_erosion, 1),
    **square("dilate", ndimage.grey_dilation, 64),
    **square("open", ndimage.grey_opening, 1),
    **square("close", ndimage.grey_closing, 4),
    **square("top-hat", ndimage.white_tophat, 8),
    "sobel": peers.sobel,
    "laplacian": peers.convolve([[0, 1, 0], [1, -4, 1], [0, 1, 0]]),
    **convolution(3),
    **convolution(7),
    **convolution(31),
}


@cache
def image_of(kind, side):
    """Noise over patches: on noise alone, one wide window gives much the same as any other."""
    (dtype, channels), patch = KINDS[kind], cupy.arange(side) // 97
    random, count = cupy.random.RandomState(0), side // 97 + 1
    patches = random.rand(count, count, channels, dtype="f4")[patch][:, patch]
    pixels = (patches + random.rand(side, side, channels, dtype="f4")) / 2
    pixels[..., 3:] = 1
    if dtype != "float32":
        pixels = (pixels * np.iinfo(dtype).max).astype(dtype)
    return cupy.ascontiguousarray(pixels.squeeze())


def times_ms(*calls):
    """Medians by the wall clock, from an idle GPU. The calls take turns, and have run before."""
    times = [[] for _ in calls]
    for _ in range(_TURNS):
        for call, taken in zip(calls, times, strict=True):
            cupy.cuda.Device().synchronize()
            end = perf_counter() + _TURN_S
            while (start := perf_counter()) < end:
                call()
                taken.append(1000 * (perf_counter() - start))
    return [median(each) for each in times]


def completed(function, *arguments):
    """A peer's call that waits for its result, as ours does."""
    wait = cupy.cuda.get_current_stream().synchronize

    def call():
        result = function(*arguments)
        wait()
        return result

    return call


def check(ours, theirs, what):
    ours, theirs = cupy.asarray(ours), cupy.asarray(theirs)
    if ours.shape[2:] == (4,):  # The peers filter alpha too.
        ours, theirs = ours[..., :3], theirs[..., :3]
    tolerance = 1e-4
    if ours.dtype.kind != "f":  # The peers truncate, and between the two directions too.
        tolerance, theirs = 3, theirs.clip(0, np.iinfo(ours.dtype).max)
    if not (difference := float(abs(ours.astype("f4") - theirs).max())) <= tolerance:
        wrong_outputs.append(f"{what} differs by {difference}, and {tolerance} is allowed")


def race(what, ours, **others):
    """Our time, and each other call's with its factor against ours."""
    result = ours()
    for name, call in others.items():
        check(result, call(), f"{what} in {name}")
    ours_ms, *others_ms = times_ms(ours, *others.values())
    return [f"{ours_ms:.3g}", *(f"{each:.3g} ({each / ours_ms:.1f}x)" for each in others_ms)]


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def arrays():
    heading("On the GPU", "Gaussian", "CuPy", "NPP", "Median", "CuPy", "NPP")
    for side in (SIDE, SIDE // 8):
        for kind in KINDS:
            image, cells = image_of(kind, side), [f"{kind}, {side}²"]
            in_npp = {GAUSSIAN: peers.npp_gaussian(image, 2), MEDIAN: peers.npp_median(image, 1)}
            for text, npp in in_npp.items():
                others = {"CuPy": completed(IN_CUPY[text], image), "NPP": completed(npp)}
                ours = partial(tileloupe.process, image, text)
                cells += race(f"{text} of {cells[0]}", ours, **others)
            row(*cells)


def name_of(text):
    side = text.count("[") - 1
    return f"convolve {side}x{side}" if side > 0 else text


def beside_cupy(text, kind):
    image = image_of(kind, SIDE)
    ours, theirs = partial(tileloupe.process, image, text), completed(IN_CUPY[text], image)
    ours_ms, with_factor = race(f"{name_of(text)} of {kind}", ours, CuPy=theirs)
    return f"{ours_ms} {with_factor.split()[1]}"


def filters():
    heading("Filter", *KINDS)
    for text in IN_CUPY:
        row(name_of(text), *(beside_cupy(text, kind) for kind in KINDS))
    row("bilateral", *map(bilateral, KINDS))


def bilateral(kind):
    """CuPy has none, so a corner is held against the cpu backend, whose bilateral is NumPy."""
    ours = partial(tileloupe.process, image := image_of(kind, SIDE), "bilateral")
    expected = tileloupe.process(image[:100, :100].get(), "bilateral", "cpu")
    check(ours()[:90, :90], expected[:90, :90], f"bilateral of {kind}")
    return race("bilateral", ours)[0]


def batch():
    import torch
    from torchvision.transforms.v2.functional import gaussian_blur

    heading("32x3x512x512 float32", "Gaussian", "torchvision")
    images = torch.rand(32, 3, 512, 512, device="cuda")
    ours = partial(tileloupe.process, images, GAUSSIAN, axes="NCHW")

    def theirs():
        result = gaussian_blur(images, 17, 2.0)
        torch.cuda.synchronize()
        return result

    inner = np.s_[..., 8:-8, 8:-8]  # torchvision reflects the edge, and we repeat it.
    row("PyTorch", *race("the batch", lambda: ours()[inner], torchvision=lambda: theirs()[inner]))


def numpy():
    in_opencv = {
        GAUSSIAN: lambda a: cv2.GaussianBlur(a, (17, 17), 2, borderType=cv2.BORDER_REPLICATE),
        MEDIAN: lambda a: cv2.medianBlur(a, 3),
    }
    peer_names = "Into new memory", "CuPy", "OpenCV"
    heading("NumPy", "Gaussian", *peer_names, "Median", *peer_names)
    for kind in KINDS:
        image, cells = image_of(kind, SIDE).get(), [kind]
        for text, opencv in in_opencv.items():
            cells += race(
                f"{text} of {kind} in NumPy",
                partial(tileloupe.process, image, text, "cuda"),
                new=lambda a=image, t=text: tileloupe.process(a, t, "cuda", out=np.empty_like(a)),
                CuPy=lambda a=image, t=text: IN_CUPY[t](cupy.asarray(a)).get(),
                OpenCV=partial(opencv, image),
            )
        row(*cells)


def small():
    """The Gaussian with the shared memory of a desktop card."""
    cuda, sigmas = cuda_evaluator(0), (2, 8, 64)
    heading("Shared memory", *(f"Sigma {sigma}" for sigma in sigmas))
    for limit in (48 * 1024, 99 * 1024, cuda.device.max_shared_bytes):
        cuda.device.max_shared_bytes = limit
        cuda._runs.clear()
        for kind in ("Grey uint16", "RGBA uint8"):
            name = f"{limit // 1024} KiB, {kind}"
            row(name, *(beside_cupy(f"gaussian:sigma={sigma}", kind) for sigma in sigmas))


def main(*names):
    tables = {table.__name__: table for table in (arrays, numpy, batch, filters, small)}
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{card}, CuPy {cupy.__version__}, OpenCV {cv2.__version__}", end="")
    print(f" on {cv2.getNumThreads()} threads, ms")
    for name in names or tables:
        tables[name]()
    if wrong_outputs:
        raise SystemExit("\n".join(wrong_outputs))


if __name__ == "__main__":
    main(*sys.argv[1:])
