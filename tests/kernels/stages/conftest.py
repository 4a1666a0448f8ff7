import pytest

import tileloupe


@pytest.fixture(
    params=["cpu", "gl", *(pytest.param(n, marks=pytest.mark.gpu) for n in ("cuda", "cupy"))]
)
def process(request):
    """`tileloupe.process` from NumPy to NumPy: on each backend, and by way of a GPU array."""
    if request.param != "cupy":
        return lambda array, filters, **more: tileloupe.process(
            array, filters, request.param, **more
        )
    cupy = request.getfixturevalue("cupy")
    return lambda array, filters, **more: tileloupe.process(
        cupy.asarray(array), filters, **more
    ).get()
