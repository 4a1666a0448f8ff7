"""tileloupe recipe"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import Filters, Kernels, Recipe, chain_from
from tileloupe.tiles.errors import TileloupeError


def recipe(
    output: Annotated[Path, typer.Argument(metavar="OUT.toml", help="The recipe to write.")],
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    freeze_on: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="Keep the levels that auto-levels and otsu find here."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.toml.")] = False,
) -> None:
    """Save a chain as a recipe."""
    from tileloupe.kernels.recipe import save
    from tileloupe.kernels.statistics.measure import measured_alone
    from tileloupe.tiles.image import first_source

    chain, _ = chain_from(filters, recipe, kernels)
    if not chain:
        raise typer.BadParameter("there is no filter to save; give one with -f")
    if output.exists() and not overwrite:
        raise TileloupeError(f"{output} exists; add --overwrite to replace it")
    if freeze_on:
        chain = tuple(step.frozen() for step in measured_alone(first_source(freeze_on), chain))
        for step in chain:
            if step.is_enabled and step.unknowns:
                print(
                    f"tileloupe: {step.filter.name} cannot be frozen; it measures each image",
                    file=sys.stderr,
                )
    save(output, chain)
