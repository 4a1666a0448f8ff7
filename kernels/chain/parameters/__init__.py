"""The kinds of filter parameter."""

from tileloupe.kernels.chain.parameters.base import Parameter
from tileloupe.kernels.chain.parameters.choices import AxisName, ChannelOrder, Choice
from tileloupe.kernels.chain.parameters.files import File, SideFile
from tileloupe.kernels.chain.parameters.numbers import Count, Intensity, Number, Percent
from tileloupe.kernels.chain.parameters.tables import Curve, Matrix, StainSet

__all__ = [
    "AxisName",
    "ChannelOrder",
    "Choice",
    "Count",
    "Curve",
    "File",
    "Intensity",
    "Matrix",
    "Number",
    "Parameter",
    "Percent",
    "SideFile",
    "StainSet",
]
