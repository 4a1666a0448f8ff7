"""The kinds of filter parameter."""

from tileloupe.kernels.chain.parameters.base import Parameter
from tileloupe.kernels.chain.parameters.files import File, SideFile
from tileloupe.kernels.chain.parameters.numbers import Intensity, Number, Percent
from tileloupe.kernels.chain.parameters.tables import Curve, Matrix

__all__ = ["Curve", "File", "Intensity", "Matrix", "Number", "Parameter", "Percent", "SideFile"]
