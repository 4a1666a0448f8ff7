"""Which control a parameter gets."""

from tileloupe.gui.filters.channel_control import ChannelOrderControl
from tileloupe.gui.filters.controls import (
    AxisControl,
    ChoiceControl,
    Control,
    FileControl,
    NumberControl,
    StainControl,
)
from tileloupe.gui.filters.curve_control import CurveControl
from tileloupe.gui.filters.intensity_control import IntensityControl
from tileloupe.gui.filters.matrix_control import MatrixControl
from tileloupe.kernels.chain.parameters import (
    AxisName,
    ChannelOrder,
    Choice,
    Curve,
    File,
    Intensity,
    Matrix,
    Number,
    Parameter,
    StainSet,
)


def control_for(parameter: Parameter, name: str) -> Control:
    """`name` is what a screen reader calls it."""
    match parameter:
        case Number():
            return NumberControl(parameter, name)
        case Intensity():
            return IntensityControl(parameter, name)
        case Choice():
            return ChoiceControl(parameter, name)
        case AxisName():
            return AxisControl(parameter, name)
        case StainSet():
            return StainControl(parameter, name)
        case File():
            return FileControl(parameter, name)
        case Curve():
            return CurveControl(parameter, name)
        case Matrix():
            return MatrixControl(parameter, name)
        case ChannelOrder():
            return ChannelOrderControl(parameter, name)
    return Control(parameter, name)
