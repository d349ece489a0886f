import onnxruntime
from onnx_neural_compressor import data_reader
from onnx_neural_compressor.quantization import config, matmul_nbits_quantizer, quantize

import networks
import results


class Reader(results.Reader, data_reader.CalibrationDataReader):
    pass


for name, _, _, made in networks.both():
    quantize(made.float, made.path("int8"), config.StaticQuantConfig(Reader(made.samples)))
    if name == "transformer":
        gptq = matmul_nbits_quantizer.GPTQWeightOnlyQuantConfig(Reader(made.samples))
        # The optimizer would turn each MatMul into a Gemm, which this quantizer leaves in float.
        quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(
            made.float,
            block_size=32,
            # With one block in a row, it packs zero points in a shape that the runtime refuses.
            is_symmetric=True,
            algo_config=gptq,
            optimization_level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
        )
        quantizer.process()
        made.save("gptq", quantizer.model)
