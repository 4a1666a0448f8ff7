"""What is known of a series, for `tileloupe info` and the window's Metadata panel.

It has no free text from a header but the names of series and channels, so it names no patient.
"""

import math
from collections.abc import Mapping
from typing import Any

from tileloupe.tiles.series import Series


def facts_of(series: Series) -> dict[str, Any]:
    """As `tileloupe info --json` prints them."""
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


def lines_of(facts: dict[str, Any]) -> dict[str, str]:
    """The facts in words, by their labels. Those that the file does not state are left out."""

    def listed(count: object, parts: list[str]) -> str:
        return f"{count} ({', '.join(parts)})" if parts else str(count)

    sizes = [f"{width}x{height}" for width, height in facts["level_sizes"][1:]]
    size, step, dpi = facts["pixel_size"], facts["z_step"], facts["dpi"]
    curve, period = facts["unapplied_calibration"], facts["time_step"]
    lines = {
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
    return {label: text for label, text in lines.items() if text}


def as_text(lines: Mapping[str, str]) -> list[str]:
    return [printable(f"  {label:<11} {text}") for label, text in lines.items()]


def printable(text: str) -> str:
    """Replace control characters, so that a name in a file cannot steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
