import onnx
from onnxruntime import quantization as ortq
from onnxruntime.quantization import matmul_bnb4_quantizer as bnb
from onnxruntime.quantization import matmul_nbits_quantizer as nbits
from onnxruntime.quantization.execution_providers import qnn
from onnxruntime.transformers.float16 import convert_float_to_float16

import networks
from results import Reader

UINT8 = ortq.QuantType.QUInt8
STATIC = {
    "int8": {},
    "per_channel": {"activation_type": UINT8, "per_channel": True},
    "qoperator": {
        "quant_format": ortq.QuantFormat.QOperator,
        "activation_type": UINT8,
        "weight_type": UINT8,
    },
}
PACKED = {
    "int4": lambda: nbits.DefaultWeightOnlyQuantConfig(block_size=32, is_symmetric=True),
    "hqq": lambda: nbits.HQQWeightOnlyQuantConfig(block_size=32),
    "k_quant": nbits.KQuantWeightOnlyQuantConfig,
}

for name, _, _, made in networks.both():
    for mode, options in STATIC.items():
        ortq.quantize_static(made.float, made.path(mode), Reader(made.samples), **options)
    wide = ortq.QuantType.QUInt16
    config = qnn.get_qnn_qdq_config(made.float, Reader(made.samples), activation_type=wide)
    ortq.quantize(made.float, made.path("qnn_16_bit"), config)
    ortq.quantize_dynamic(made.float, made.path("dynamic"), weight_type=UINT8)
    made.save("float16", convert_float_to_float16(onnx.load(made.float), keep_io_types=True))
    if name == "cnn":
        continue
    for mode, config in PACKED.items():
        quantizer = nbits.MatMulNBitsQuantizer(made.float, block_size=16, algo_config=config())
        quantizer.process()
        made.save(mode, quantizer.model.model)
    quantizer = bnb.MatMulBnb4Quantizer(onnx.load(made.float), bnb.MatMulBnb4Quantizer.NF4, 32)
    quantizer.process()
    made.save("nf4", quantizer.model.model)
