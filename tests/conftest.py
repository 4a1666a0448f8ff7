import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings
from PySide6.QtGui import QOpenGLContext

from tileloupe.gui.application import application, offscreen_context
from tileloupe.interop.engine import Engine
from tileloupe.interop.strategies import DISPLAYING, STRATEGIES
from tileloupe.kernels.compile.passes import portable_passes
from tileloupe.kernels.cpu import opencv
from tileloupe.kernels.cpu.evaluator import kept_run
from tileloupe.kernels.cuda import program
from tileloupe.kernels.cuda.compiler import nvrtc_version
from tileloupe.kernels.evaluate.backends import cuda_evaluator
from tileloupe.tiles.background import share_heaps

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("seeded"), max_examples=2000)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl+C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--require-gpu", action="store_true", help="fail the GPU tests that would be skipped"
    )
    parser.addoption(
        "--fault-the-gpu", action="store_true", help="make a real illegal access; GL may stall"
    )
    parser.addoption("--require-nvrtc", metavar="12.1", help="stop if another NVRTC is loaded")
    parser.addoption("--walk-steps", type=int, default=100, help="the length of the random walk")
    parser.addoption("--walk-seed", type=int, default=8, help="another number, another walk")


def pytest_configure(config):
    if (wanted := config.getoption("--require-nvrtc")) and wanted != nvrtc_version():
        raise pytest.UsageError(f"NVRTC {nvrtc_version()} is loaded, and not {wanted}")
    share_heaps()
    # Compiled kernels go here, not into the user's own cache.
    cache = config.rootpath / ".pytest_cache" / "xdg"
    cache.mkdir(parents=True, exist_ok=True)
    os.environ["XDG_CACHE_HOME"] = os.environ["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = str(cache)
    # Workers that shared a screen would take the keyboard from each other.
    wants_own_screen = hasattr(config, "workerinput") and shutil.which("Xvfb")
    if sys.platform == "linux" and (wants_own_screen or not os.environ.get("DISPLAY")):
        command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1200x24", "-nolisten", "tcp"]
        # Xvfb ends itself after its last client. Ending it under Qt would crash the exit.
        server = subprocess.Popen(
            [*command, "-terminate", "5"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        os.environ["DISPLAY"] = f":{int(server.stdout.readline())}"
        os.environ["QT_QPA_PLATFORM"] = "xcb"
    application()


def pytest_collection_finish(session):
    """Each test of the window ends with a collection, which would go through all imports again."""
    gc.collect()
    gc.freeze()
    session.config.add_cleanup(gc.unfreeze)  # Or OpenImageIO reports leaks at the exit.


@pytest.fixture(autouse=True)
def fresh_home(tmp_path_factory, monkeypatch):
    """No test reads the user's preferences and unsaved work, or another test's."""
    home = tmp_path_factory.getbasetemp() / "homes" / uuid4().hex
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "state"))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(home))


@pytest.fixture(scope="session")
def offscreen():
    with offscreen_context():
        context = QOpenGLContext.currentContext()
        surface = context.surface()
        with closing(Engine()) as engine:
            yield context, surface, engine
            context.makeCurrent(surface)


@pytest.fixture
def engine(offscreen):
    """The shared engine, with its context current. It keeps compiled kernels between tests."""
    context, surface, engine = offscreen
    context.makeCurrent(surface)
    yield engine
    context.makeCurrent(surface)
    engine.release_images()


def skip_unless_gpu_is_required(request, reason):
    (pytest.fail if request.config.getoption("--require-gpu") else pytest.skip)(reason)


def gpu_library(request, name):
    try:
        return import_module(name)
    except ImportError as error:
        reason = f"{name} cannot be imported: {error}"
    return skip_unless_gpu_is_required(request, reason)


@pytest.fixture
def cupy(request):
    return gpu_library(request, "cupy")


@pytest.fixture
def torch(request):
    return gpu_library(request, "torch")


@pytest.fixture(autouse=True)
def gpu_probe(request):
    if request.node.get_closest_marker("gpu"):
        reason = request.getfixturevalue("engine").unavailable.get("cuda-atlas")
        if reason:
            skip_unless_gpu_is_required(request, reason)


def strategies(names):
    return [pytest.param(n, marks=[pytest.mark.gpu] if n.startswith("cuda") else []) for n in names]


def probed(request, engine):
    """OpenCL and compute shaders are optional, unless the GPU is required."""
    if request.param.startswith(("opencl", "gl-compute")) and (
        reason := engine.unavailable.get(request.param)
    ):
        skip_unless_gpu_is_required(request, reason)
    return request.param


@pytest.fixture(params=strategies(name for name in DISPLAYING if "opencl" not in name))
def strategy_name(request, engine):
    """Those that show a picture of any chain."""
    return probed(request, engine)


@pytest.fixture(params=strategies(DISPLAYING))
def displaying_name(request, engine):
    return probed(request, engine)


@pytest.fixture(params=strategies(name for name in STRATEGIES if "opencl" not in name))
def strategy(request, engine):
    """Those that run any chain."""
    return engine.strategies[probed(request, engine)]


@pytest.fixture(params=strategies(STRATEGIES))
def any_strategy(request, engine):
    return engine.strategies[probed(request, engine)]


def use_general_kernels(monkeypatch):
    """`process` waits for the tuned kernels, so the general ones need a run of their own."""
    monkeypatch.setattr(program, "tuned_passes", lambda plan, _: portable_passes(plan))
    monkeypatch.setattr(cuda_evaluator(0), "_runs", {})


@pytest.fixture(
    params=["gl", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "cuda-general"))]
)
def gpu_backend(request, monkeypatch):
    if request.param == "cuda-general":
        use_general_kernels(monkeypatch)
    return request.param.removesuffix("-general")


@pytest.fixture(autouse=True)
def no_kept_cpu_runs():
    """They would keep the library and the sizes of pieces that another test has set."""
    kept_run.cache_clear()


@pytest.fixture
def without_opencv(monkeypatch):
    monkeypatch.setattr(opencv, "_imported", lambda: "No module named 'cv2'")


@pytest.fixture
def with_opencv():
    if not opencv.library():
        pytest.skip(f"cpu runs on {opencv.description()}")


@pytest.fixture(
    params=[
        *("cpu", "cpu-scipy", "gl"),
        *(pytest.param(name, marks=pytest.mark.gpu) for name in ("cuda", "cuda-general")),
    ]
)
def any_backend(request, monkeypatch):
    """The GPU backends, and `cpu` with and without OpenCV."""
    if request.param.startswith("cpu"):
        request.getfixturevalue("with_opencv" if request.param == "cpu" else "without_opencv")
    if request.param == "cuda-general":
        use_general_kernels(monkeypatch)
    return request.param.partition("-")[0]
