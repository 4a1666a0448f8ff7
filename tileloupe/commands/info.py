"""tileloupe info"""

import json
import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tileloupe.commands.options import DecodeLimit, limits_from

if TYPE_CHECKING:
    from tileloupe.tiles.series import Series


def info(
    file: Annotated[
        Path, typer.Argument(help="An image, which may be a Zarr or a folder of DICOM.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON only.")] = False,
    decode_limit: DecodeLimit = None,
) -> None:
    """Describe a file."""
    from tileloupe.tiles.image import ImageFile

    with closing(ImageFile(file, limits_from(decode_limit=decode_limit))) as opened:
        kind, every = opened.contents.kind, list(map(_describe, opened.contents.series))
        labels = list(map(str, opened.contents.labels))
    if as_json:
        print(json.dumps({"format": kind, **every[0], "series": every, "labels": labels}, indent=2))
        return
    print(_printable(f"{file.name}: {kind}"))
    for number, facts in enumerate(every):
        if len(every) > 1:
            print(_printable(f"series {number} {facts['name']}".rstrip()))
        for label, text in _lines(facts).items():
            if text:
                print(_printable(f"  {label:<11} {text}"))
    for each in labels:
        print(_printable(f"label image: {each}"))


def _describe(series: "Series") -> dict[str, Any]:
    from tileloupe.tiles import geo

    layout, metadata, (width, height) = series.format, series.metadata, series.upright_size()
    nodata = metadata.nodata
    return {
        "width": width,
        "height": height,
        "channels": layout.channels,
        "dtype": layout.dtype.name,
        "frames": series.frames,
        "levels": len(series.level_sizes),
        "name": metadata.name,
        "alpha": layout.has_alpha,
        "white": layout.white,
        "axes": [axis._asdict() for axis in series.axes],
        "level_sizes": list(map(series.upright_size, range(len(series.level_sizes)))),
        "channel_names": metadata.channel_names,
        "pixel_size": metadata.pixel_size and metadata.pixel_size._asdict(),
        # JSON has no NaN.
        "nodata": nodata if nodata is None or math.isfinite(nodata) else str(nodata),
        "mask": series.mask is not None,
        "icc_profile": metadata.icc_profile is not None,
        "georeferenced": geo.is_placed(metadata.geo_tags),
        "channel_colours": [f"#{bytes(colour).hex()}" for colour in metadata.channel_colours],
        "look_up_tables": [n for n, table in enumerate(metadata.channel_tables) if table],
        "z_step": metadata.z_step and metadata.z_step._asdict(),
        "dpi": metadata.dpi,
        "value_unit": metadata.value_unit,
        "unapplied_calibration": metadata.calibration,
        "time_step": metadata.time_step and metadata.time_step._asdict(),
        "display_ranges": metadata.display_ranges,
        "cautions": metadata.cautions,
    }


def _lines(facts: dict[str, Any]) -> dict[str, str]:
    def listed(count: object, parts: list[str]) -> str:
        return f"{count} ({', '.join(parts)})" if parts else str(count)

    sizes = [f"{width}x{height}" for width, height in facts["level_sizes"][1:]]
    size, step, dpi = facts["pixel_size"], facts["z_step"], facts["dpi"]
    curve, period = facts["unapplied_calibration"], facts["time_step"]
    return {
        "size": f"{facts['width']}x{facts['height']}",
        "channels": listed(facts["channels"], ["the last is alpha"] if facts["alpha"] else []),
        "type": f"{facts['dtype']}, white {facts['white']:.10g}",
        "frames": listed(facts["frames"], [f"{a['name']} {a['size']}" for a in facts["axes"]]),
        "levels": listed(facts["levels"], sizes),
        "names": ", ".join(facts["channel_names"]),
        "colours": ", ".join(facts["channel_colours"]),
        "look-up": ", ".join(f"a table for channel {n}" for n in facts["look_up_tables"]),
        "pixel size": size and f"{size['x']:.6g} x {size['y']:.6g} {size['unit']}",
        "z step": step and f"{step['size']:.6g} {step['unit']}",
        "time step": period and f"{period['size']:.6g} {period['unit']}",
        "contrast": ", ".join(f"{low:.6g} to {high:.6g}" for low, high in facts["display_ranges"]),
        "caution": "; ".join(facts["cautions"]),
        "dpi": dpi and f"{dpi[0]:.6g} x {dpi[1]:.6g}",
        "unit": facts["value_unit"],
        "calibration": curve and f"{curve}, which is not applied",
        "nodata": "" if facts["nodata"] is None else str(facts["nodata"]),
        "also": ", ".join(
            text
            for key, text in (
                ("mask", "mask"),
                ("icc_profile", "ICC profile"),
                ("georeferenced", "map placement"),
            )
            if facts[key]
        ),
    }


def _printable(text: str) -> str:
    """Replace control characters, so that a name in a file cannot steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
