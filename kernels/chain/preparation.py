"""The steps that prepare an image: they calibrate, project, move or combine it."""

from tileloupe.kernels.chain.steps import Chain, Step
from tileloupe.kernels.filters import along_axis, flat_field, other_image
from tileloupe.kernels.filters.geometry import moves_the_scene

_OTHERS = flat_field.FLAT_FIELD, along_axis.PROJECT, along_axis.SMOOTH_FRAMES, other_image.COMBINE


def prepares(step: Step) -> bool:
    return moves_the_scene(step) or step.filter in _OTHERS


def split_after_preparation(chain: Chain) -> tuple[Chain, Chain]:
    """The steps up to the last that prepares the image, and the rest."""
    end = max((at for at, step in enumerate(chain, 1) if prepares(step)), default=0)
    return chain[:end], chain[end:]
