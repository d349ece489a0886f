from pathlib import Path

import datasets
import numpy as np
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic
from optimum.exporters.onnx import main_export
from optimum.onnxruntime import (
    AutoCalibrationConfig,
    AutoOptimizationConfig,
    AutoQuantizationConfig,
    ORTOptimizer,
    ORTQuantizer,
)

import networks
import results


def quantize(made, mode, source, config):
    quantizer, ranges = ORTQuantizer(Path(source)), None
    if config.is_static:
        rows = [{name: each[0] for name, each in sample.items()} for sample in made.samples]
        data = datasets.Dataset.from_list(rows)
        calibration = AutoCalibrationConfig.minmax(data)
        ranges = quantizer.fit(
            data, calibration, operators_to_quantize=config.operators_to_quantize
        )
    folder = quantizer.quantize(
        config, f"{made.folder.name}_{mode}", calibration_tensors_range=ranges
    )
    made.save(mode, next(Path(folder).glob("*.onnx")))


torch.manual_seed(0)
sizes = {"hidden_size": 32, "intermediate_size": 64, "max_position_embeddings": 16}
bert = transformers.BertConfig(
    vocab_size=64, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.15, **sizes
)
transformers.BertModel(bert).save_pretrained("bert")
main_export("bert", "exported", task="feature-extraction", library_name="transformers")
ORTOptimizer.from_pretrained("exported", ["model.onnx"]).optimize(
    AutoOptimizationConfig.O2(), "fused"
)

ids = results.tokens()
made = results.Results(
    "transformer", input_ids=ids, attention_mask=np.ones_like(ids), token_type_ids=ids % 2
)
made.save("float", "exported/model.onnx")
dynamic = AutoQuantizationConfig.avx2(is_static=False)
static = AutoQuantizationConfig.arm64(is_static=True, per_channel=False)
quantize(made, "dynamic", made.float, dynamic)
quantize(made, "static", made.float, static)
# Optimum cannot pass the option that a fused model needs on to ONNX Runtime.
quantize_dynamic(
    "fused/model_optimized.onnx",
    made.path("fused_dynamic"),
    weight_type=QuantType.QUInt8,
    extra_options={"DefaultTensorType": 1},
)

*_, made = next(networks.both())
quantize(made, "static", made.float, static)
