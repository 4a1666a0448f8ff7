import numpy as np
import pytest
import tifffile

import tileloupe
from tileloupe.kernels.chain.syntax import parse_chain
from tileloupe.kernels.export.options import Options
from tileloupe.kernels.export.single import export, stacks_of
from tileloupe.tiles.cancelling import Token
from tileloupe.tiles.image import ImageFile
from tileloupe.tiles.source import ArraySource
from tileloupe.tiles.stack import Stack


@pytest.fixture
def run(tmp_path):
    """Export an array, or a TIFF that is written with `saved`, and open the result."""

    def run(given, name, *filters, saved=None, limits=None, on_progress=None, **options):
        options = Options(**{"backend": "cpu", "overwrite": True} | options)
        if saved is not None:
            tifffile.imwrite(tmp_path / "in.tif", given, **saved)
            given = tmp_path / "in.tif"
        if isinstance(given, np.ndarray):
            stacks = [Stack.of_source(ArraySource(given))]
        else:
            stacks = stacks_of(ImageFile(given, limits), options)
        token = on_progress and Token(on_progress)
        run.notes = "\n".join(
            export(stacks, parse_chain(filters), tmp_path / name, options, token).notes
        )
        return tileloupe.open(tmp_path / name)

    return run
