"""Times `tileloupe.objects` beside its peers, and checks every table against theirs.

python -m benchmarks.objects [gpu] [cpu] [slide] [window] [--backend NAME] [--side N]
`gpu` needs an NVIDIA GPU, CuPy and cuCIM, and `window` a screen.
"""

import argparse
import csv
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from scipy import ndimage
from skimage import measure

import tileloupe
from benchmarks.exporting import timed
from benchmarks.slides import write_sharing_tiles

SIDE, LEVEL = 4096, 30000
THRESHOLD = f"threshold:level={LEVEL}"
BASIC = "label", "area", "bbox", "centroid"
EVERY = *BASIC, "perimeter", "axis_major_length", "axis_minor_length", "orientation"
EVERY += "intensity_mean", "intensity_min", "intensity_max"
SLIDE_TARGET_GB = 2
VIEW, STEPS = (3840, 2160), 60


def spots(height, width, seed=0):
    """Grey uint16. In 4096², some 13,000 round and winding spots lie above LEVEL."""
    noise = np.random.default_rng(seed).normal(size=(height, width)).astype(np.float32)
    smooth = ndimage.gaussian_filter(noise, 5, mode="wrap")
    return (LEVEL + 4000 * (smooth / smooth.std() - 1)).astype(np.uint16)


def whole_call(image, backend="auto"):
    found = tileloupe.objects(image, THRESHOLD, backend)
    return found.labels, found.table


def check(ours, labels, theirs):
    same = {"area": "area", "x": "centroid-1", "bottom": "bbox-2", "perimeter": "perimeter"}
    is_right = (ours[0] == labels).all() and all(
        np.allclose(ours[1][name], theirs[their_name].tolist(), 1e-5)
        for name, their_name in (same | {"mean": "intensity_mean"}).items()
        if their_name in theirs
    )
    if not is_right:
        raise SystemExit("the objects are wrong")


def by_peer(library, image, columns):
    labels = library.label(image > LEVEL)
    return labels, library.regionprops_table(labels, image, columns)


def median_s(call, rounds):
    times = []
    for _ in range(rounds):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return median(times)


def gpu(_):
    import cupy
    from cucim.skimage import measure as cucim

    from benchmarks.calls import completed, times_ms

    image = cupy.asarray(on_host := spots(SIDE, SIDE))
    ours = partial(whole_call, image)
    basic, every = (completed(by_peer, cucim, image, columns) for columns in (BASIC, EVERY))
    labels, table = by_peer(measure, on_host, EVERY)
    check(ours(), cupy.asarray(labels), table)
    check(whole_call(on_host), labels, table)
    check(ours(), *basic())
    every()
    names = "ours, every column", "cuCIM, basic columns", "cuCIM, every column", "ours, from NumPy"
    times = times_ms(ours, basic, every, partial(whole_call, on_host))
    print(f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}, {labels.max()} objects:")
    for name, ms in zip(names, times, strict=True):
        print(f"  {name}: {ms:.2f} ms")


def cpu(_):
    image = spots(SIDE, SIDE)
    ours = partial(whole_call, image, "cpu")
    basic, every = (partial(by_peer, measure, image, columns) for columns in (BASIC, EVERY))
    check(found := ours(), *every())
    ours_s, basic_s, every_s = median_s(ours, 7), median_s(basic, 3), median_s(every, 1)
    print(f"{found[0].max()} objects on the CPU: {ours_s:.3f} s")
    for name, seconds in (("every column", every_s), ("basic columns", basic_s)):
        print(f"  scikit-image, {name}: {seconds:.2f} s ({seconds / ours_s:.1f} times as long)")


def slide(arguments):
    """From the file to the CSV. The second slide has a tenth of the pixels."""
    times = []
    for side in (arguments.side, round(arguments.side / 10**0.5)):
        with TemporaryDirectory() as folder:
            source = write_sharing_tiles(Path(folder, "slide.tif"), side, False, blur=5.1)
            table, chain = Path(folder, "t.csv"), ("grey", "threshold:level=165")
            flags = "-o", table, "--backend", arguments.backend, "-f", chain[0], "-f", chain[1]
            seconds, memory = timed("-m", "tileloupe", "objects", source, *flags)
            count = _checked_count(source, chain, table, arguments.backend)
        verdict = "met" if memory < SLIDE_TARGET_GB else "missed"
        print(f"{side}² RGB, {count:,} objects: {seconds:.1f} s, {memory:.2f} GB ({verdict})")
        times.append(seconds)
    print(f"  ten times the pixels take {times[0] / times[1]:.1f} times as long (target 11)")


def _checked_count(source, chain, table, backend):
    """The objects that lie whole in the first corner are held against scikit-image."""
    with tileloupe.open(source) as image:
        side = min(image.width, 3000)
        mask = tileloupe.process(image.read(0, 0, side, side), chain, backend) > 0
    parts = measure.regionprops(measure.label(mask))
    expected, found, count = [part.area for part in parts if max(part.bbox) < side], [], 0
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file)
        area, right, bottom = map(next(rows).index, ("area", "right", "bottom"))
        for row in rows:
            count += 1
            if max(int(row[right]), int(row[bottom])) < side:
                found.append(int(row[area]))
    if found != expected:
        raise SystemExit("the slide's objects are wrong")
    return count


def window(_):
    """A threshold's slider, with the outlines on a 3840x2160 view at 100%."""
    from benchmarks import timing

    image = spots(*VIEW[::-1])
    viewer = tileloupe.show(image, THRESHOLD, block=False)
    main_window, canvas = viewer._window, viewer._window.canvas
    canvas.setFixedSize(*VIEW)
    main_window.objects_dock.counts.trigger()
    control = main_window.chain_dock.cards[0].controls["level"]
    timing.wait_until_settled(canvas)  # The slider spans the data once that is known.
    places = cycle(range(control.slider.value() - 20, control.slider.value() + 20))

    def move():
        control.slider.setValue(next(places))

    move()
    timing.wait_until_settled(canvas)
    before_ms = timing.time_before_presenting(canvas, move, STEPS)
    rate = timing.rate_of_new_pictures(canvas, move, lambda: canvas.outlines.patch, STEPS)
    bare_rate = timing.rate_of_new_pictures(canvas, canvas.refresh, object, STEPS)
    move()
    timing.wait_until_settled(canvas)
    patch, level = canvas.outlines.patch, float(control.field.text())
    if not canvas.outlines.preview or not np.array_equal(
        patch.codes > 0, image > np.float32(level)
    ):
        raise SystemExit("the outlines are wrong")
    count = measure.label(patch.codes).max()
    print(f"{main_window.status_bar.strategy.text()}, {count} outlines:")
    print(f"  from the slider to its outlines, before presenting: {before_ms:.1f} ms")
    print(f"  presented with new outlines: {rate:.0f} a second (target 60)")
    print(f"  presented with nothing to compute: {bare_rate:.0f} a second")
    viewer.close()


def main():
    cases = {case.__name__: case for case in (gpu, cpu, slide, window)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(cases))
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--side", type=int, default=50000)
    arguments = parser.parse_args()
    for name in arguments.cases:
        cases[name](arguments)


if __name__ == "__main__":
    main()
