from contextlib import nullcontext

import pytest
from cuda.bindings import nvrtc

from tests.fake_driver import FakeDriver, Recorder
from tests.support import posix_only
from tileloupe.interop.lab.doctor import diagnose
from tileloupe.interop.strategies import STRATEGIES
from tileloupe.kernels.cuda.driver import Driver
from tileloupe.kernels.errors import GpuError
from tileloupe.kernels.gl.renderer import Renderer

pytestmark = pytest.mark.usefixtures("engine")


def missing(*_):
    raise RuntimeError("no such library")


def with_driver(displays=1, failures=None, **functions):
    fake = FakeDriver()
    vars(fake).update(functions)
    return diagnose(nullcontext, Driver(Recorder(fake, **failures or {})), displays)


@pytest.mark.gpu
def test_everything_runs_on_a_gpu():
    found = diagnose(nullcontext)
    assert {found.strategies[name] for name in STRATEGIES if "opencl" not in name} == {"runs"}
    assert found.machine["cuda_device_behind_gl"] in found.machine["nvidia_driver"]


@pytest.mark.parametrize(("on_hardware", "auto"), [(False, "gl-batched"), (True, "gl-compute")])
def test_no_driver(monkeypatch, on_hardware, auto):
    monkeypatch.setattr(Renderer, "prefers_compute", on_hardware)
    found = with_driver(cuDriverGetVersion=missing)
    assert found.strategies["cuda-host"].startswith("no NVIDIA driver is installed")
    assert (found.strategies["gl-batched"], found.auto, found.warnings) == ("runs", auto, [])


def test_a_driver_that_is_too_old():
    outcome = with_driver(cuDriverGetVersion=lambda: (0, 11040)).strategies["cuda-atlas"]
    assert "CUDA 11.4" in outcome
    assert "525" in outcome


def test_a_missing_nvrtc(monkeypatch):
    monkeypatch.setattr(nvrtc, "nvrtcVersion", missing)
    found = with_driver()
    assert "[cu13] extra" in found.strategies["cuda-atlas"]
    assert "NVRTC is missing" in found.machine["nvrtc"]


@posix_only("these are the cures for Linux")
@pytest.mark.parametrize(
    ("kernel", "cure"),
    [("6.1.0-generic", "PRIME_RENDER_OFFLOAD"), ("5.15-microsoft-standard-WSL2", "WSL2")],
)
def test_gl_on_another_gpu_or_in_wsl(monkeypatch, kernel, cure):
    monkeypatch.setattr("platform.release", lambda: kernel)
    found = with_driver(failures={"cuGLGetDevices": 304})
    assert cure in found.strategies["cuda-atlas"]
    assert found.machine["cuda_device_behind_gl"].startswith("none")


def test_a_strategy_is_tried_and_not_just_listed():
    # The stand-in accepts every call and computes nothing.
    assert "wrong pixels" in with_driver().strategies["cuda-atlas"]


def test_several_gpus_and_displays_get_warnings():
    text = str(with_driver(displays=3, cuDeviceGetCount=lambda: (0, 2)))
    assert "2 GPUs can slow sharing" in text
    assert "3 displays can slow sharing" in text


def test_it_names_the_opencv_in_use(with_opencv):
    import cv2

    assert with_driver().machine["cpu_backend"] == f"OpenCV {cv2.__version__}"


def test_without_opencv_it_names_scipy_and_the_cure(without_opencv):
    found = with_driver()
    assert found.strategies["cpu"] == "runs"
    assert found.machine["cpu_backend"].startswith("SciPy")
    assert "[opencv] extra" in str(found)


def test_no_opengl_at_all():
    def no_context():
        raise GpuError("libEGL is missing")

    found = diagnose(no_context, displays=1)
    assert found.machine["gl_renderer"] == "none: libEGL is missing"
    assert found.machine["nvrtc"][0].isdigit()
