"""The kinds of filter parameter."""

from tileloupe.kernels.parameters.base import Parameter
from tileloupe.kernels.parameters.files import File, SideFile
from tileloupe.kernels.parameters.numbers import Intensity, Number, Percent
from tileloupe.kernels.parameters.tables import Curve, Matrix

__all__ = ["Curve", "File", "Intensity", "Matrix", "Number", "Parameter", "Percent", "SideFile"]
