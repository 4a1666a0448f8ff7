"""tileloupe recipe"""

from pathlib import Path
from typing import Annotated

import typer

from tileloupe.commands.options import Filters, Kernels, Recipe, chain_from, check_output
from tileloupe.commands.progress import report


def recipe(
    output: Annotated[Path, typer.Argument(metavar="OUT.toml", help="The recipe to write.")],
    filters: Filters = None,
    recipe: Recipe = None,
    kernels: Kernels = None,
    freeze_on: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="Keep the levels that otsu and the like find here."),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.toml.")] = False,
) -> None:
    """Save a chain as a recipe."""
    from tileloupe.kernels.chain.recipe import save
    from tileloupe.kernels.chain.steps import side_files
    from tileloupe.kernels.objects.options import options_in
    from tileloupe.kernels.stages.stacks import measured_on
    from tileloupe.tiles.image import ImageFile

    chain, _ = chain_from(filters, recipe, kernels)
    if not chain:
        raise typer.BadParameter("there is no filter to save; give one with -f")
    # The recipe that it starts from is no such input: replacing that is how one is extended.
    inputs = [*filter(None, [freeze_on]), *(kernels or ()), *side_files(chain)]
    check_output(output, (".toml",), inputs, overwrite)
    if freeze_on:
        chain = tuple(step.frozen() for step in measured_on(ImageFile(freeze_on).stack(), chain))
        for step in chain:
            if step.is_enabled and step.unknowns:
                report(f"{step.filter.name} cannot be frozen; it measures each image")
    options, folder = options_in(recipe), output.resolve().parent
    save(output, chain, {"objects": options.as_table(folder)} if options else None)
