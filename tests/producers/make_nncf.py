import nncf
import onnx

import networks

for name, _, _, made in networks.both():
    data = nncf.Dataset(made.samples)
    kind = nncf.ModelType.TRANSFORMER if name == "transformer" else None
    made.save("int8", nncf.quantize(onnx.load(made.float), data, model_type=kind))
    mixed = nncf.QuantizationPreset.MIXED
    made.save("mixed", nncf.quantize(onnx.load(made.float), data, preset=mixed))
    made.save("int8_weights", nncf.compress_weights(onnx.load(made.float)))
    if name == "transformer":
        int4 = {"mode": nncf.CompressWeightsMode.INT4_SYM, "group_size": 32, "all_layers": True}
        made.save("int4_weights", nncf.compress_weights(onnx.load(made.float), **int4))
