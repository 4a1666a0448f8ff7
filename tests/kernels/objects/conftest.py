import numpy as np
import pytest

import tileloupe
from tileloupe.kernels.objects import request


@pytest.fixture(
    params=["cpu", "gl", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "cupy"))]
)
def objects(request):
    """`tileloupe.objects` on each backend, and by way of a GPU array."""
    if request.param != "cupy":
        return lambda array, filters=(), **more: tileloupe.objects(
            array, filters, request.param, **more
        )
    cupy = request.getfixturevalue("cupy")

    def on_gpu(array, filters=(), **more):
        found = tileloupe.objects(cupy.asarray(np.asarray(array)), filters, **more)
        found.labels = found.labels.get()
        return found

    return on_gpu


@pytest.fixture
def small_blocks(monkeypatch):
    """So that a small image has many borders."""
    monkeypatch.setattr(request, "BLOCK_SIDE", 32)
