from modelopt.onnx.quantization import quantize

import networks

# By default, it turns the rest of an int8 model into float16.
INT8 = {"int8": {}, "int8_float32": {"high_precision_dtype": "fp32"}}
INT4 = {
    f"int4_{method}": {"quantize_mode": "int4", "calibration_method": method, "block_size": 16}
    for method in ("rtn_dq", "awq_clip", "awq_lite")
}
# ONNX Runtime 1.31 moves a Transpose onto the codes, which is invalid before opset 21.
FP8 = {"fp8": {"quantize_mode": "fp8", "opset": 21}}
# In fp8, it leaves convolutions with so few channels in float.
MODES = {"cnn": INT8, "transformer": {**INT8, **FP8, **INT4}}

for name, _, batch, made in networks.both():
    settings = {"calibration_data": {"x": batch[:, 0].numpy()}, "calibration_eps": ["cpu"]}
    for mode, options in MODES[name].items():
        quantize(made.float, output_path=made.path(mode), **settings, **options)
