import hashlib
import json
import shutil
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

from tests.support import NEEDS_SYMBOLIC_LINKS, RELEASED, noise
from tileloupe.cli import main
from tileloupe.kernels.export import batch
from tileloupe.kernels.export import manifest as done
from tileloupe.kernels.export.digests import Origin, digest_of_recipe
from tileloupe.kernels.export.manifest import FILE_NAME, DoneList, Entry
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.export.single import export
from tileloupe.tiles.display import Display
from tileloupe.tiles.grid import Rect
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.limits import Limits
from tileloupe.tiles.pixels import PixelFormat

PIXELS = noise(8, 9, 1)[..., 0]
LIST, OUTPUT = Path("out", FILE_NAME), Path("out/sub/a.npy")
INVERT = "in/**", "-o", "out", "-f", "invert", "--skip-done"
# Each option, with a value other than its default.
SHAPE_THE_OUTPUT = {
    "dtype": "float32",
    "compression": "lzw",
    "region": Rect(1, 2, 3, 4),
    "series": 0,
    "position": 0,
    "as_shown": True,
    "display": Display.plain(PixelFormat.of_type("uint8", 1)),
}
LEAVE_THE_OUTPUT = {"backend": "cpu", "overwrite": True}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """In a folder with two inputs. Outputs are NPY, so every chain gives the same size."""
    monkeypatch.chdir(tmp_path)
    Path("in/sub").mkdir(parents=True)
    for name in ("in/sub/a.npy", "in/b.npy"):
        np.save(name, PIXELS)

    def run(*words):
        main(["run", "--backend", "cpu", *map(str, words)])
        out, run.err = capsys.readouterr()
        return out.partition(" (")[0].strip()

    return run


def lines_in(path):
    return [json.loads(line) for line in path.read_text().splitlines() if line]


def as_version_1(path):
    lines = [each | {"version": 1} for each in lines_in(path)]
    for each in lines:
        del each["sha256"]
    path.write_text("".join(f"\n{json.dumps(each)}" for each in lines))


def assert_lists_digests(folder):
    last = {each["output"]: each for each in lines_in(folder / FILE_NAME)}
    assert len(last) == 2
    for name, line in last.items():
        digest = hashlib.sha256((folder / name).read_bytes()).hexdigest()
        assert (line["version"], line["sha256"]) == (2, digest)


def test_every_option_is_known_to_shape_the_output_or_not():
    """If this fails, see `_stated_options` in digests.py, and then add the option above."""
    assert {field.name for field in fields(Options)} == {*SHAPE_THE_OUTPUT, *LEAVE_THE_OUTPUT}
    plain = digest_of_recipe((), Options())
    for name, value in (SHAPE_THE_OUTPUT | LEAVE_THE_OUTPUT).items():
        differs = digest_of_recipe((), Options(**{name: value})) != plain
        assert differs == (name in SHAPE_THE_OUTPUT), name


def test_a_released_list_is_upgraded_once(run):
    shutil.copytree(RELEASED / "batch", "released")
    for _ in range(2):
        words = "released/in", "-o", "released/plain", "-f", "gaussian", "--skip-done"
        assert run(*words) == "2 skipped"
        assert_lists_digests(Path("released/plain"))
        assert len(lines_in(Path("released/plain", FILE_NAME))) == 4


def test_an_output_that_another_program_has_changed_is_not_skipped(run):
    assert run(*INVERT) == "2 written"
    assert_lists_digests(Path("out"))
    np.save(OUTPUT, np.load(OUTPUT) ^ 1)
    assert run(*INVERT) == "1 skipped, 1 failed"
    assert "a.npy has changed since it was made; add --overwrite" in run.err
    assert run(*INVERT, "--overwrite") == "1 written, 1 skipped"
    np.testing.assert_array_equal(np.load(OUTPUT), 255 - PIXELS)


def by_a_run_of_one_file(run):
    run("in/b.npy", "-o", OUTPUT, "--overwrite")


def by_a_batch_with_its_own_list(run):
    run("in/sub", "-o", "out/sub", "--overwrite")


def as_the_window_exports(_run):
    with closing(ImageFile(Path("in/b.npy"))) as file:
        export([file.stack()], (), OUTPUT, Options("cpu", overwrite=True))


def through_a_link(run):
    Path("link.npy").symlink_to(OUTPUT)
    run("in/b.npy", "-o", "link.npy", "--overwrite")


def after_deleting_it(run):
    OUTPUT.unlink()
    run("in/b.npy", "-o", OUTPUT)


def after_a_file_of_another_size(run):
    run("in/b.npy", "-o", OUTPUT, "--overwrite", "--dtype", "float32")
    by_a_run_of_one_file(run)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    "overwrite",
    [
        by_a_run_of_one_file,
        by_a_batch_with_its_own_list,
        as_the_window_exports,
        pytest.param(through_a_link, marks=NEEDS_SYMBOLIC_LINKS),
        after_deleting_it,
        after_a_file_of_another_size,
    ],
)
def test_an_output_that_we_have_overwritten_is_made_again(run, version, overwrite):
    run(*INVERT)
    size = OUTPUT.stat().st_size
    if version == 1:
        as_version_1(LIST)
    overwrite(run)
    np.testing.assert_array_equal(np.load(OUTPUT), PIXELS)
    assert OUTPUT.stat().st_size == size
    assert run(*INVERT, "--overwrite") == "1 written, 1 skipped"
    np.testing.assert_array_equal(np.load(OUTPUT), 255 - PIXELS)


def test_version_1_still_resumes_after_an_export_over_it_has_failed(run):
    run(*INVERT)
    as_version_1(LIST)
    run("in/b.npy", "-o", OUTPUT, "--overwrite", "-f", "invert:channels=[5]")
    assert "no channel 5" in run.err
    assert run(*INVERT) == "2 skipped"


def test_an_output_stays_if_its_old_entry_cannot_be_pinned(run, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    run(*INVERT)
    as_version_1(LIST)
    monkeypatch.setattr(DoneList, "add", refuse)
    by_a_run_of_one_file(run)
    assert f"{FILE_NAME} lists it and cannot be updated" in run.err
    assert run(*INVERT) == "2 skipped"
    np.testing.assert_array_equal(np.load(OUTPUT), 255 - PIXELS)


def test_an_upgrade_yields_to_what_another_run_has_listed_meanwhile(run):
    run(*INVERT)
    as_version_1(LIST)
    early = DoneList(Path("out"))
    entry = early.entry_of(OUTPUT)
    by_a_run_of_one_file(run)
    early.upgrade(OUTPUT, entry.verified(OUTPUT))
    assert run(*INVERT) == "1 skipped, 1 failed"


def test_a_large_output_is_listed_although_its_digest_is_cut_short(run, monkeypatch):
    def cancel(*_):
        raise CancelledError

    pairs, listed = [(Path("in/b.npy"), Path("out/b.npy"))], DoneList(Path("out"))
    with monkeypatch.context() as patch:
        patch.setattr(batch, "_SLOW_TO_HASH_BYTES", 10)
        patch.setattr(Entry, "of_file", cancel)
        with pytest.raises(CancelledError):
            list(batch.run_batch(pairs, (), Options("cpu"), Limits(), done=listed))
    assert run("in/**", "-o", "out", "--skip-done") == "1 written, 1 skipped"
    assert_lists_digests(Path("out"))


def test_outputs_are_told_from_inputs_without_reading_them(run, monkeypatch):
    run(*INVERT)
    listed = DoneList(Path("out"))
    monkeypatch.setattr(Path, "open", lambda *_: pytest.fail("a file was opened"))
    assert (listed.has_output(OUTPUT), listed.has_output(Path("in/b.npy"))) == (True, False)


def test_a_long_list_is_not_parsed_again_for_each_output(run, monkeypatch):
    Path("out").mkdir()
    listed, parsed, parse = DoneList(Path("out")), [], done._parsed
    monkeypatch.setattr(done, "_parsed", lambda line: parsed.append(line) or parse(line))
    for number in range(200):
        done.pin_entries(output := Path(f"out/{number}.npy"))
        listed.add(output, Entry(Origin("", ""), 1, "0"))
    assert 200 <= len(parsed) <= 2 * 200 + 2


@pytest.mark.parametrize(
    "line", ['{"version": 2, "to', "[]", "null", "\xff", '{"version": 3, "output": "b.npy"}']
)
def test_a_bad_line_spoils_no_other(run, line):
    run(*INVERT)
    as_version_1(LIST)
    LIST.write_bytes(LIST.read_bytes() + b"\n" + line.encode("latin-1"))
    assert run(*INVERT) == run(*INVERT) == "2 skipped"
    assert LIST.read_bytes().count(b'"sha256"') == 2
