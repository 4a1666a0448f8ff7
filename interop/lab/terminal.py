"""A report on the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from tileloupe.interop.lab.results import Report
from tileloupe.interop.lab.tables import frame_rows, stage_rows
from tileloupe.interop.lab.verdict import verdict


def print_report(report: Report) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True, width=120)
    console.print(report.title)
    console.print(f"OpenGL: {report.machine['gl_renderer']}")
    console.print(f"CUDA: {report.machine['cuda_device'] or 'not in use'}")
    for rows in (frame_rows(report.measured), stage_rows(report.measured)):
        if len(rows) > 1:
            table = Table(box=None, pad_edge=False)
            for index, heading in enumerate(rows[0]):
                table.add_column(heading, justify="right" if index else "left")
            for row in rows[1:]:
                table.add_row(*map(Text, row))
            console.print("", table, sep="")
    console.print()
    for reason, names in report.refusals.items():
        console.print(f"Unavailable ({', '.join(names)}): {reason}")
    for line in verdict(report):
        console.print(line)
