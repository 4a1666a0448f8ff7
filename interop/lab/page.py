"""A report as one self-contained web page, and saving a report in any of its forms."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from tileloupe.interop.lab import charts, tables
from tileloupe.interop.lab.results import Report, fixed_and_per_tile_ms, format_ms
from tileloupe.interop.lab.verdict import verdict
from tileloupe.tiles.atomic import write_atomically
from tileloupe.tiles.errors import TileloupeError

_STYLE = """
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 900px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 2px 10px; border-bottom: 1px solid #8884; text-align: right }
.words td, .words th, tr > :first-child { text-align: left }
.verdict { border-left: 4px solid #009e73; background: #009e7318; padding: 1px 1em }
"""
_INTRODUCTION = """tileloupe filters an image as tiles of 256x256 pixels, and shows them with
OpenGL. This race timed each way of getting the results into GL on one machine."""
_FRAME_NOTE = """Milliseconds from an idle renderer until the results are in GL's hands. Spread is
the width of the middle half of the frames; medians closer than that are a tie."""
_STRATEGY_NOTE = """Back to back, the only waits are a strategy's own. Python is the time between
driver calls. Maps counts a frame's hand-overs from GL, and calls all its driver calls."""
_ROUTE_NOTE = """Transfer is a frame without its kernel. Maps counts a frame's hand-overs from GL.
Render, GL's own drawing of the scene, is no part of a frame."""
_BAR_NOTE = """A bar is as long as its frame, and is divided by the stages' shares."""
_STAGE_NOTE = """Splitting a frame needs a wait after every stage, so stages add up to more than a
frame. Source (the first upload), draw and present are no part of a frame. Pixel error is the
largest difference from the reference, in sample values."""


def _table(rows: Iterable[Sequence[str]], kind: str = "") -> str:
    lines = [
        "<tr>" + "".join(f"<{cell}>{escape(text)}</{cell}>" for text in row) + "</tr>"
        for index, row in enumerate(rows)
        for cell in ["td" if index else "th"]
    ]
    return f'<table class="{kind}">' + "\n".join(lines) + "</table>"


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def to_html(report: Report) -> str:
    measured, sections = report.measured, {}
    if measured:
        bars = charts.stage_bars(report.headline)
        where = "" if report.scene else f", at {report.headline[0].tiles} tiles"
        sections[f"Where a frame's time goes{where}"] = bars + _paragraphs([_BAR_NOTE])
    if fits := {
        name: fit for name, sweep in report.sweeps.items() if (fit := fixed_and_per_tile_ms(sweep))
    }:
        rows = [
            (name, format_ms(fixed), format_ms(each * 1000)) for name, (fixed, each) in fits.items()
        ]
        costs = _table([("strategy", "fixed ms", "µs a tile"), *rows])
        sections["Fixed cost and cost per tile"] = charts.sweep_lines(report) + costs
    if measured:
        note = f"{_FRAME_NOTE} {_ROUTE_NOTE if report.scene else _STRATEGY_NOTE}"
        sections["Frames"] = _paragraphs([note]) + _table(tables.frame_rows(measured))
        sections["Stages, in ms"] = _paragraphs([_STAGE_NOTE]) + _table(tables.stage_rows(measured))
        sections["Pixels"] = _table(tables.pixel_rows(measured), "words")
        raced = [(name, charts.sentence_of(name, report.scene)) for name in report.sweeps]
        sections["What was raced"] = _table([("strategy", "a frame is"), *raced], "words")
    if report.refusals:
        reasons = [(", ".join(names), reason) for reason, names in report.refusals.items()]
        sections["Not measured"] = _table([("strategy", "reason"), *reasons], "words")
    parts = [(key.replace("_", " "), value or "none") for key, value in report.machine.items()]
    sections["Machine"] = _table([("part", "found"), *parts], "words")
    conclusion = _paragraphs(verdict(report) or ["No strategy has shown a picture."])
    lines = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
        f"<title>tileloupe report</title><style>{_STYLE}</style>",
        f"<h1>Sharing on {escape(report.machine['gl_renderer'] or '')}</h1>",
        _paragraphs([f"{_INTRODUCTION} It ran on {report.day}.", report.title]),
        f'<div class="verdict">{conclusion}</div>',
        *(f"<h2>{title}</h2>\n{body}" for title, body in sections.items()),
        "</html>\n",
    ]
    return "\n".join(lines)


def save_report(report: Report, path: Path) -> None:
    """The name's ending chooses JSON or CSV; anything else gets the page."""
    render = {".json": tables.to_json, ".csv": tables.to_csv}.get(path.suffix.lower(), to_html)
    try:
        write_atomically(path, render(report).encode(errors="replace"))
    except OSError as error:
        raise TileloupeError(f"cannot write {path}: {error.strerror}") from error
