"""Says at which layer an ONNX model loses accuracy when quantized, why, and what fixes it.

Each function runs the command of its name in this process, and takes that command's flags as
keywords: `per_tensor=True` is `--per-tensor`.
"""

from ._analysis import Analysis, Row
from ._commands import audit, compare, load, quantize, transform, tune
from ._errors import Error, InputError, VerificationError
from ._inputs import Data, Model
from ._run import Metric, Progress

__all__ = [
    "Analysis",
    "Data",
    "Error",
    "InputError",
    "Metric",
    "Model",
    "Progress",
    "Row",
    "VerificationError",
    "audit",
    "compare",
    "load",
    "quantize",
    "transform",
    "tune",
]
