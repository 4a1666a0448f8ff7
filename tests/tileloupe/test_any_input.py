"""Whatever is typed, or is in an image's file, gives a result or an error of one line."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import tifffile
from hypothesis import assume, example, given
from hypothesis import strategies as st

import tileloupe
from tests.any_input import examples, result_or_one_line, texts
from tests.support import ROOT, noise
from tileloupe.cli import main
from tileloupe.gui.session.session import Session
from tileloupe.kernels.chain.parameters import Choice
from tileloupe.kernels.chain.syntax import format_step, parse_chain
from tileloupe.kernels.filters import FILTERS
from tileloupe.tiles.image import ImageFile

STACK = noise(3 * 12, 14).reshape(3, 12, 14, 3)
SHAPE_STEPS = [declared for declared in FILTERS.values() if declared.is_boundary]
LIKELY = (
    *("2", "7", "0.3", "45", "-90", "Z", "z", "T", "C", "missing", "bgr", "red", "DAB", "[2,0]"),
    *(
        "a.tif",
        "one.tif",
        "labels.tif",
        "r.geojson",
        "h-e",
        "[[1,0,0],[1,0,0]]",
        "[[0,0,0],[0,1,0]]",
    ),
    *("0.5um", "1x2mm", "1e-320um", "1e300x1e-300m", "..um", "4", "float16", "zstd", "0,0,2,2"),
)
values = texts | st.sampled_from(LIKELY)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    tifffile.imwrite(folder / "a.tif", STACK, photometric="rgb", metadata={"axes": "ZYXS"})
    tifffile.imwrite(folder / "one.tif", STACK[0, ..., 0])
    tifffile.imwrite(folder / "labels.tif", STACK[0, ..., 0] // 64)
    (folder / "r.geojson").write_text('{"type": "Polygon", "coordinates": [[[0,0],[9,0],[9,9]]]}')
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@st.composite
def steps(draw, among):
    """With values by name, in order, or both."""
    declared = draw(st.sampled_from(among))
    keys = [
        *(f"{each.name}=" for each in declared.parameters),
        "channels=",
        "enabled=",
        "=",
        "",
        "",
    ]
    words = [word for p in declared.parameters if isinstance(p, Choice) for word in p.choices]
    own = values | st.sampled_from(words) if words else values
    pairs = draw(st.lists(st.tuples(st.sampled_from(keys), own), max_size=3))
    return f"{declared.name}:{','.join(map(''.join, pairs))}"


def assume_a_small_result(chain):
    """A step may rightly ask for more memory than the machine has."""
    for length in range(1, len(chain) + 1):
        shown = Session.of(ImageFile(Path("a.tif")), chain[:length]).shown.source
        assume(shown.width * shown.height < 10**5)


@examples(4)
@given(steps(list(FILTERS.values())) | st.text(max_size=30))
def test_any_step(folder, text):
    with result_or_one_line():
        (step,) = parse_chain([text])
        assert parse_chain([format_step(step)]) == (step,)
        assume_a_small_result((step,))
        found = tileloupe.process(STACK, text, backend="cpu", axes="ZYXC")
        assert found.shape == STACK.shape or (step.filter.is_boundary and found.size)


def parses(text):
    with result_or_one_line():
        return parse_chain([text])


@examples(0.5)
@given(st.lists(steps(SHAPE_STEPS), min_size=12, max_size=12))
def test_any_shape_steps_after_each_other(folder, texts):
    chain = list(filter(parses, texts))[:3]
    with result_or_one_line():
        assume_a_small_result(parse_chain(chain))
        assert tileloupe.process(STACK, chain, backend="cpu", axes="ZYXC").size


# No option that names an output, a program or a server gets just any value.
COMMANDS = {
    "objects a.tif -o out/t.csv -f threshold --channel 1": (
        *("--split", "--min-area", "--max-area", "--connectivity", "--channel", "--inside"),
        *("--pixel-size", "--from-labels", "--series", "--frame", "--recipe", "--decode-limit"),
    ),
    "run a.tif -o out/a.zarr": (
        *("--format", "--compression", "--dtype", "--region", "--frame", "--series", "--recipe"),
    ),
}
SWITCHES = {
    "objects": ("--stack", "--fill-holes", "--exclude-edges", "--labels=out/l.tif"),
    "run": ("--stack", "--as-shown", "-fproject", "-fstains", "-frotate:30"),
}


@st.composite
def commands(draw):
    start = draw(st.sampled_from(list(COMMANDS)))
    pairs = draw(st.lists(st.tuples(st.sampled_from(COMMANDS[start]), values), max_size=2))
    assume(not any("\0" in value for _, value in pairs))  # No system passes that on.
    switches = draw(st.lists(st.sampled_from(SWITCHES[start.split()[0]]), max_size=2))
    return [*start.split(), *map("=".join, pairs), *switches, "--overwrite", "--backend=cpu"]


@examples(0.6)
@given(commands())
@example(["objects", "a.tif", "-o", "out/t.csv", "--inside=~no one/x"])
def test_any_options(folder, capsys, words):
    (folder / "out").mkdir(exist_ok=True)
    capsys.readouterr()
    status, lines = main(words), capsys.readouterr().err.splitlines()
    assert status in (0, 1, 2)
    assert status == 0 or len(lines) == 1
    assert not [line for line in lines if "unexpected" in line]


@pytest.mark.parametrize(("kind", "rounds"), [("tif", 40), ("other", 40), ("instrument", 8)])
def test_any_cut_or_flipped_bit_in_an_image(tmp_path, kind, rounds):
    """In a process of its own, which a codec could crash or hang."""
    words = sys.executable, "-m", "tests.spoiling", tmp_path, kind, str(rounds)
    process = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, timeout=120)
    # LibRaw cannot be kept from printing these, and astropy remarks on the tests' empty home.
    printed = re.sub(
        r".*(Unexpected end of file|data corrupted at|XDG_.*\n).*\n", "", process.stderr
    )
    assert (process.returncode, printed) == (0, ""), process.stdout[-300:]
    assert {"opened", "refused"} <= set(process.stdout.split())
