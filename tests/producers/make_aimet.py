import onnx
from aimet_onnx import QuantizationSimModel

import networks

MODES = {"w8a8": ("int8", "int8"), "w8a16": ("int8", "int16"), "w4a16": ("int4", "int16")}

for _, _, _, made in networks.both():
    for mode, (weights, activations) in MODES.items():
        simulation = QuantizationSimModel(
            onnx.load(made.float), param_type=weights, activation_type=activations
        )
        simulation.compute_encodings(made.samples)
        made.save(mode, simulation.to_onnx_qdq())
