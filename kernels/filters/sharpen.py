"""Filters that bring out detail."""

from tileloupe.kernels.declaration import Filter, Formula
from tileloupe.kernels.filters.smooth import gaussian, gaussian_window, sigma_parameter
from tileloupe.kernels.parameters import Number

UNSHARP = Filter(
    "unsharp",
    "Sharpen by adding back what a Gaussian blur removes",
    (sigma_parameter(2), Number("amount", 1, 0, 10, "How much detail is added")),
    lambda sigma, amount: Formula(
        "v + amount * (v - window)", {"amount": amount}, gaussian_window(sigma)
    ),
    lambda v, image, sigma, amount: v + amount * (v - gaussian(v, image, sigma)),
)
