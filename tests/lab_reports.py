"""A JSON report with round, made-up figures, written as docs/lab.md describes it."""

import json

# The milliseconds for 64 tiles, the maps in a frame, and the stages in any unit.
_RACERS = {
    "cuda-per-tile": (20, 64, {"map_ms": 30, "kernels_ms": 10, "unmap_ms": 10, "draw_ms": 115}),
    "cuda-batched": (0.8, 1, {"map_ms": 1, "kernels_ms": 1}),
    "cuda-atlas": (0.4, 1, {"map_ms": 1, "kernels_ms": 1}),
    "gl-batched": (0.5, 0, {"kernels_ms": 1}),
    "gl-compute": (0.1, 0, {"kernels_ms": 1}),
    "cpu": (4, 0, {"upload_ms": 1}),
    "cuda-compute-only": (0.04, 0, {"kernels_ms": 1}),
}


def made_up_report(card="Made-up card"):
    results = [
        {
            "strategy": name,
            "tiles": tiles,
            "frames": 50,
            "median_ms": time_ms * tiles / 64,
            "p95_ms": time_ms * tiles / 60,
            "spread_ms": 0,
            "maps_per_frame": tiles if maps > 1 else maps,
            "stages": stages,
        }
        for tiles in (16, 64)
        for name, (time_ms, maps, stages) in _RACERS.items()
    ]
    machine = {"gl_renderer": f"{card}/PCIe/SSE2", "gl_version": "4.3.0 NVIDIA 1.2"}
    work = {"scene": None, "image": "Test chart", "dtype": "uint8", "filters": [], "gl_work_ms": 0}
    return {"version": 1, "date": "2020-02-03", "machine": machine, **work, "results": results}


def write_report(path, document):
    path.write_text(json.dumps(document))
    return path
