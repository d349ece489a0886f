import copy

import torch
from brevitas import nn as quantized
from brevitas import quant
from brevitas.export import export_onnx_qcdq
from brevitas.graph.calibrate import calibration_mode
from brevitas.graph.quantize import layerwise_quantize

import networks

for _, network, batch, made in networks.both():
    for bits in (8, 6):
        settings = {
            "input_quant": quant.ShiftedUint8ActPerTensorFloat,
            "weight_quant": quant.Int8WeightPerChannelFloat,
            "input_bit_width": bits,
            "weight_bit_width": bits,
        }
        layers = {
            torch.nn.Conv2d: (quantized.QuantConv2d, settings),
            torch.nn.Linear: (quantized.QuantLinear, settings),
        }
        model = layerwise_quantize(copy.deepcopy(network), layers).eval()
        with torch.no_grad(), calibration_mode(model):
            for sample in batch:
                model(sample)
        ends = {"input_names": ["x"], "output_names": ["y"]}
        path = made.path(f"{bits}_bit")
        export_onnx_qcdq(model, batch[0], path, opset_version=17, dynamo=False, **ends)
