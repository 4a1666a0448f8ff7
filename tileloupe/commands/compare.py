"""tileloupe compare"""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import DecodeLimit, RegionText, limits_from, region_from
from tileloupe.commands.progress import progress_line, report
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.errors import TileloupeError


def compare(
    first: Annotated[Path, typer.Argument(metavar="A", help="An image.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="One of the same size, any type.")],
    threshold: Annotated[
        float | None, typer.Option(metavar="N", help="Fail if any sample differs by more.")
    ] = None,
    region: RegionText = None,
    white: Annotated[
        float | None, typer.Option(metavar="N", help="For PSNR and SSIM, such as 4095 for 12 bits.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON only.")] = False,
    decode_limit: DecodeLimit = None,
) -> None:
    """Give the largest difference, MAE, PSNR and SSIM of two files."""
    from tileloupe.kernels.statistics import similarity
    from tileloupe.tiles.image import ImageFile

    if threshold is not None and not threshold >= 0:
        raise typer.BadParameter("--threshold is a difference, so it is 0 or more")
    area, limits = region_from(region), limits_from(decode_limit=decode_limit).shared_among(2)
    with (
        closing(ImageFile(first, limits)) as a,
        closing(ImageFile(second, limits)) as b,
        progress_line() as announce,
    ):
        token = Token(lambda share: announce(f"{share:4.0%} compared"))
        found = similarity.compare(a.stack(), b.stack(), area, white, token)
    largest, missing = found.sums.largest, found.sums.missing_in_one
    if as_json:
        figures = {
            "max_difference": largest,
            "mae": found.mae,
            "psnr": found.psnr,
            "ssim": found.ssim,
            "range": [found.black, found.white],
            "range_of": found.range.name,
            "missing_in_one": missing,
        }
        print(json.dumps(figures, indent=2))
    else:
        print(f"largest difference  {largest:.10g}")
        print(f"MAE                 {found.mae:.6g}")
        print(
            "PSNR               ", "none: equal" if found.psnr is None else f"{found.psnr:.4f} dB"
        )
        print(
            "SSIM               ", "none: too small" if found.ssim is None else f"{found.ssim:.6f}"
        )
        print(f"range               {found.black:.10g} to {found.white:.10g}")
        print(f"range of            {found.range.name}")
    for file in (each for each in (a, b) if len(each.contents.series) > 1):
        report(f"{file.path} has several series, and only the first is compared")
    for warning in found.warnings("give --white"):
        report(warning)
    if threshold is not None and (largest > threshold or missing):
        cause = f"by up to {largest:g}" if largest > threshold else "in which samples are missing"
        raise TileloupeError(f"the images differ {cause}, and the threshold is {threshold:g}")
