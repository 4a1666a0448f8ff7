"""The `cpu` backend: OpenCV where it is installed, and otherwise NumPy and SciPy."""

from tileloupe.kernels.cpu.evaluator import CpuEvaluator, evaluate
from tileloupe.kernels.reference import objection

__all__ = ["CpuEvaluator", "evaluate", "objection"]
