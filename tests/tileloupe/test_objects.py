"""tileloupe objects"""

import csv
import json
import os

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from skimage import measure

import tileloupe
from tests.kernels.objects.expected import blobs, discs
from tests.support import allowed_name
from tileloupe.cli import main


@pytest.fixture
def objects(tmp_path, monkeypatch, capsys):
    """Run the command in a folder of its own, and give its status."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main(["objects", "--backend=cpu", *words])
        run.out, run.err = capsys.readouterr()
        return status

    return run


def rows_of(path):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def save(name, mask, **more):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)  # noqa: PTH103, PTH120
    tifffile.imwrite(
        name, np.asarray(mask, np.uint8) * 200, **{"photometric": "minisblack", **more}
    )
    return mask


def test_files_and_frames_go_into_one_table_and_a_bad_file_stops_nothing(objects, tmp_path):
    stack = save("in/b.tif", np.array([blobs(n, 50, 60) for n in range(3)]))
    one = save(
        "in/a.tif", blobs(9, 40, 40), imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    save("in/empty.tif", np.zeros((9, 9)))
    (tmp_path / "in/bad.tif").write_bytes(b"II*\0 nothing")
    flags = "--labels", "labels", "--outlines", "outlines", "--summary", "s.csv"
    assert objects("in", "-o", "t.csv", *flags) == 1
    assert objects.err.count("\n") == 1
    assert "bad.tif" in objects.err
    frames = [("in/a.tif", 0, one), *(("in/b.tif", n, mask) for n, mask in enumerate(stack))]
    expected = [
        (os.path.normpath(name), frame, part.label, part.area, part.centroid[1])
        for name, frame, mask in frames
        for part in measure.regionprops(measure.label(mask))
    ]
    rows = rows_of("t.csv")
    assert [(r["file"], int(r["frame"]), int(r["label"]), int(r["area"])) for r in rows] == [
        e[:4] for e in expected
    ]
    np.testing.assert_allclose([float(r["x"]) for r in rows], [e[4] for e in expected], 1e-14)
    assert (float(rows[0]["area_um2"]), rows[-1]["area_um2"]) == (expected[0][3] / 4, "")
    assert f"{len(expected)} objects" in objects.out
    counts = [measure.label(mask).max() for *_, mask in frames]
    assert [int(row["count"]) for row in rows_of("s.csv")] == [*counts, 0]
    np.testing.assert_array_equal(tifffile.imread("labels/b.tif"), list(map(measure.label, stack)))
    assert len(json.loads((tmp_path / "outlines/a.geojson").read_text())["features"]) == counts[0]
    assert sorted(os.listdir()) == ["in", "labels", "outlines", "s.csv", "t.csv"]  # noqa: PTH208
    assert objects("in/[ab].tif", "-o", "again.csv", "--from-labels", "labels") == 0
    assert rows_of("again.csv") == rows


def test_no_objects_give_a_heading_and_names_stay_text(objects):
    save("none.tif", np.zeros((9, 9)))
    assert objects("none.tif", "-o", "none.csv") == 0
    assert rows_of("none.csv") == []
    name = allowed_name('=1+1,"null"],[ü.tif')
    save(name, discs((30, 30), (8, 8, 3), (20, 20, 0)))
    assert objects(name, "-o", "t.csv") == 0
    assert [(row["file"], row["circularity"] == "") for row in rows_of("t.csv")] == [
        (f"'{name}", False),
        (f"'{name}", True),
    ]


def test_a_table_appears_whole_or_not_at_all(objects, tmp_path, monkeypatch):
    save("a.tif", blobs(0, 40, 40))
    (tmp_path / "t.csv").write_text("mine")
    assert objects("a.tif", "-o", "t.csv") == 1
    assert "--overwrite" in objects.err

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", full)
    assert objects("a.tif", "-o", "t.csv", "--overwrite") == 1
    assert "cannot write t.csv: No space" in objects.err
    assert (tmp_path / "t.csv").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.tif", "t.csv"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--labels a.tif --overwrite", "is an input"),
        ("--labels . --overwrite", "is an input"),
        ("--labels l.jpg", "cannot hold labels"),
        ("--outlines o.txt", "must end in .geojson"),
        ("--connectivity 6", "connectivity"),
        ("--min-area 9 --max-area 3", "less than min_area"),
        ("--split many", "split"),
        ("--channel 2", "channel"),
        ("--frame 1", "no frame 1"),
        ("--inside none.roi", "none.roi"),
        ("--from-labels none.tif", "none.tif"),
        ("--recipe count-cells", "the presets are count-nuclei, denoise, find-defects, sharpen"),
        ("--summary t.csv", "two files"),
    ],
)
def test_bad_input_gets_one_line_and_no_table(objects, tmp_path, flags, cause):
    save("a.tif", blobs(0, 40, 40))
    assert objects("a.tif", "-o", "t.csv", *flags.split())
    assert cause in objects.err
    assert objects.err.count("\n") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.tif"]


def test_only_the_pixels_inside_regions_are_searched(objects, tmp_path):
    mask = save("a.tif", blobs(3, 300, 400))
    ring = [[270, 20], [390, 20], [390, 280], [330, 280], [330, 150], [270, 150], [270, 20]]
    (tmp_path / "r.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    inside = np.zeros_like(mask)
    inside[20:150, 270:390] = inside[20:280, 330:390] = True
    found = tileloupe.objects("a.tif", inside="r.geojson")
    np.testing.assert_array_equal(found.labels, labels := measure.label(mask & inside))
    assert found.summary["searched_area"] == inside.sum()
    flags = "--inside", "r.geojson", "--exclude-edges", "-f", "flip:vertical"
    assert objects("a.tif", "-o", "t.csv", *flags) == 0
    cut = np.unique(labels[inside & ~ndimage.binary_erosion(inside)])
    assert len(rows_of("t.csv")) == labels.max() - np.count_nonzero(cut)


def test_a_recipe_holds_the_options_and_flags_and_files_win(objects, tmp_path):
    mask = discs((80, 120), (30, 33, 14), (54, 33, 14), (100, 60, 2))
    save("a.tif", mask)
    assert objects("a.tif", "-o", "1.csv", "--recipe", "count-nuclei") == 0
    assert objects("a.tif", "-o", "2.csv", "--recipe", "count-nuclei", "--split=0") == 0
    assert main(["recipe", "mine.toml", "--recipe", "count-nuclei"]) == 0
    assert objects("a.tif", "-o", "3.csv", "--recipe", "mine.toml", "--min-area=0") == 0
    (tmp_path / "count-nuclei").write_text("version = 1\n[Objects]\nMax-Area = 20")
    assert objects("a.tif", "-o", "4.csv", "--recipe", "count-nuclei") == 0
    assert [len(rows_of(f"{n}.csv")) for n in (1, 2, 3, 4)] == [2, 1, 3, 1]
    assert main(["run", "a.tif", "-o", "mask.tif", "--recipe", "mine.toml"]) == 0


def test_a_cluster_gives_the_same_table(objects):
    distributed = pytest.importorskip("distributed")
    for n in range(3):
        save(f"in/{n}.tif", blobs(n, 50, 60))
    flags = "in", "--recipe", "count-nuclei"
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        address = cluster.scheduler_address
        assert objects(*flags, "-o", "there.csv", "--labels", "l", "--scheduler", address) == 0
    assert objects(*flags, "-o", "here.csv") == 0
    assert rows_of("there.csv") == rows_of("here.csv") != []
    assert sorted(os.listdir("l")) == ["0.tif", "1.tif", "2.tif"]  # noqa: PTH208


def test_the_corners_of_a_turned_image_are_not_searched_and_its_edge_turns_with_it():
    mask = discs((200, 300), (0, 100, 20), (150, 100, 30)) * np.uint8(255)
    found = tileloupe.objects(mask, "rotate:30", exclude_edges=True)
    assert found.count == 1
    assert found.summary["searched_area"] == pytest.approx(200 * 300, rel=0.002)


def test_missing_samples_in_a_filled_hole_count_as_searched():
    image = np.ones((20, 20), np.float32)
    image[5:15, 5:15] = np.nan
    assert tileloupe.objects(image, fill_holes=True).summary["area_fraction"] == 1


def test_parts_of_a_split_label_name_it_and_no_step_may_blur_a_step_s_labels():
    labels = discs((60, 100), (30, 30, 15), (56, 30, 15)) * np.uint16(70)
    table = tileloupe.objects(labels, from_labels=labels, split=1).table
    assert table["from_label"].tolist() == [70, 70]
    step = tileloupe.step(reach=0, labels=True)(lambda block: block)
    with pytest.raises(tileloupe.TileloupeError, match="plain values of its labels"):
        tileloupe.objects(labels, [step, "median"])


def test_no_input_is_taken_for_labels_or_replaced_by_outlines(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", np.full((9, 9), 5, np.uint8))
    tifffile.imwrite("a_cp_masks.tif", np.eye(9, dtype=np.uint8))
    assert not main(["objects", "a.tif", "-o", "t.csv", "--from-labels", "."])
    assert "1 object, on 11.1%" in "".join(capsys.readouterr())
    far = {"type": "Polygon", "coordinates": [[[50, 50], [90, 50], [90, 90], [50, 50]]]}
    (tmp_path / "r.geojson").write_text(text := json.dumps(far))
    words = ["objects", "a.tif", "-o", "t.csv", "--overwrite", "--inside", "r.geojson"]
    assert main([*words, "--outlines", "r.geojson"])
    assert (tmp_path / "r.geojson").read_text() == text
    assert not main(words)
    assert "no pixel was searched" in capsys.readouterr().err
