"""What a result tells of single tensors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class LayerTensors:
    """A layer's output for one sample. Codes are dequantized, and in the reference's layout."""

    #: The sample's name.
    sample: str
    reference: NDArray[Any]
    #: With the error of all earlier layers.
    candidate: NDArray[Any]
    #: The candidate's layer on the reference's inputs, if it can be run alone.
    isolated: NDArray[Any] | None


@dataclass(frozen=True, eq=False)
class Encoding:
    """How integer codes stand for numbers: value = (code - zero point) * scale."""

    #: Of the codes: "int8", "uint4".
    type: str
    #: Flat: one for the tensor, one for each index along `axis`, or one for each block.
    scales: NDArray[np.float32]
    zero_points: NDArray[np.int64]
    #: None if there is one scale.
    axis: int | None
    #: The length of a block along `axis`, or 0.
    block_size: int
