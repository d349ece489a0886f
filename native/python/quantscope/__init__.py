"""Says at which layer an ONNX model loses accuracy when quantized, why, and what fixes it.

Each function runs the command of its name in this process, and takes that command's options as
keywords, which help() lists: `per_tensor=True` is `--per-tensor`.
"""

from typing import TYPE_CHECKING

from ._analysis import Analysis, Row
from ._commands import audit, compare, load, quantize, transform, tune
from ._errors import AnalysisWarning, Error, InputError, VerificationError
from ._inputs import Data, Model
from ._run import Metric, Progress
from ._run import version as _version
from ._tensors import Encoding, LayerTensors

__all__ = [
    "Analysis",
    "AnalysisWarning",
    "Data",
    "Encoding",
    "Error",
    "InputError",
    "LayerTensors",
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

if TYPE_CHECKING:
    __version__: str
else:

    def __getattr__(name: str) -> str:
        """The version takes the native module, which the command line does without."""
        if name == "__version__":
            return _version()
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
