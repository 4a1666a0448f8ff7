"""The kinds of filter parameter."""

from tileloupe.kernels.chain.parameters.base import Parameter
from tileloupe.kernels.chain.parameters.choices import AxisName, ChannelOrder, Choice
from tileloupe.kernels.chain.parameters.files import File, SideFile
from tileloupe.kernels.chain.parameters.numbers import Intensity, Number, Percent, WholeNumber
from tileloupe.kernels.chain.parameters.tables import Curve, Matrix, StainSet

__all__ = [
    "AxisName",
    "ChannelOrder",
    "Choice",
    "Curve",
    "File",
    "Intensity",
    "Matrix",
    "Number",
    "Parameter",
    "Percent",
    "SideFile",
    "StainSet",
    "WholeNumber",
]
