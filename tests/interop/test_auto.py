"""Which strategy `auto` takes without CUDA."""

import pytest

from tileloupe.interop.strategies import AUTO
from tileloupe.kernels.gl.renderer import Renderer


@pytest.mark.parametrize(
    ("renderer", "has_compute_shaders", "expected"),
    [
        ("AMD Radeon", True, "gl-compute"),
        ("Apple M2", False, "gl-batched"),
        ("llvmpipe", True, "gl-batched"),
    ],
)
def test_compute_shaders_are_preferred_on_hardware(
    engine, monkeypatch, renderer, has_compute_shaders, expected
):
    names = {name: name for name in ("gl-batched", "gl-compute", "cpu")}
    monkeypatch.setattr(engine, "strategies", names)
    monkeypatch.setattr(
        engine.devices, "renderer", Renderer(renderer, "4", 16384, has_compute_shaders)
    )
    found = engine.find(AUTO)
    monkeypatch.undo()
    assert found == expected
