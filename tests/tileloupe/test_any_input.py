"""Whatever is typed or stored gives a result, or an error of one line."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

import tileloupe
from tests.support import ROOT, noise
from tileloupe.gui.session import workspace
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.limits import Limits

VALUES = (
    *(
        "",
        "0",
        "-1",
        "1e999",
        "nan",
        "inf",
        "2.5",
        "50%",
        "%",
        "1e30%",
        "auto",
        "all",
        "true",
        "9" * 5000,
    ),
    *(
        "[]",
        "[[]]",
        "[1]",
        "[[1,2],[3]]",
        "[" * 2000,
        '"',
        "''",
        "{a=1}",
        "[{}]",
        "1979-05-27",
        '"\\u0000"',
    ),
    *("[0.5, 0.5]", '["x"]', '"../.."', '"~nobody/x"', "1e-320", "99999999999999999999"),
)
values = st.sampled_from(VALUES) | st.text(max_size=6)


@contextmanager
def result_or_one_line():
    try:
        yield
    except tileloupe.TileloupeError as error:
        message = str(error)
    else:
        return
    assert message
    assert "\n" not in message


@st.composite
def filters(draw):
    declared = draw(st.sampled_from(list(FILTERS.values())))
    keys = st.sampled_from(
        [*(each.name for each in declared.parameters), "channels", "enabled", ""]
    )
    pairs = draw(st.lists(st.tuples(keys, values), max_size=2))
    return f"{declared.name}:{','.join(map('='.join, pairs))}"


@st.composite
def spoilt(draw, text):
    """With a few lines dropped, doubled or given another value."""
    lines = text.splitlines()
    for _ in range(draw(st.integers(1, 2))):
        place = draw(st.integers(0, len(lines) - 1))
        changed = f"{lines[place].partition('=')[0]}= {draw(values)}"
        lines[place : place + 1] = draw(st.sampled_from([[], [lines[place]] * 2, *[[changed]] * 4]))
    return "\n".join(lines)


@settings(max_examples=600)
@given(filters() | st.text(max_size=30))
def test_any_filter(text):
    with result_or_one_line():
        (step,) = parse_chain([text])
        assert parse_chain([format_step(step)]) == (step,)
        found = tileloupe.process(noise(5, 6), text, backend="cpu")
        assert found.shape == (5, 6, 3) or (step.filter.is_boundary and found.size)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    tifffile.imwrite(folder / "a.tif", np.zeros((2, 60, 80), np.uint8), metadata={"axes": "ZYX"})
    return folder


@settings(max_examples=400)
@given(spoilt((ROOT / "tests/kernels/recipe-v1.toml").read_text()) | st.text(max_size=30))
def test_any_recipe(folder, text):
    (folder / "r.toml").write_text(text, "utf-8")
    with result_or_one_line():
        assert isinstance(tileloupe.load_recipe(folder / "r.toml"), list | tuple)


@settings(max_examples=600)
@given(spoilt((ROOT / "tests/gui/workspace-v1.toml").read_text()))
def test_any_workspace(folder, text):
    (folder / "w.toml").write_text(text, "utf-8")
    with result_or_one_line():
        assert workspace.load(folder / "w.toml", FILTERS, Limits()).path == folder / "w.toml"


@pytest.mark.parametrize("kind", ["tif", "other"])
def test_any_cut_or_flipped_bit_in_an_image(tmp_path, kind):
    """In a process of its own, which a codec could crash or hang."""
    words = sys.executable, "-m", "tests.spoiling", tmp_path, kind, "40"
    process = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (process.returncode, process.stderr) == (0, ""), process.stdout[-300:]
    assert {"opened", "refused"} <= set(process.stdout.split())
