import copy

import torch
from torch.ao import quantization
from torch.ao.quantization import quantize_fx

import networks


def calibrated(network, batch, prepare, settings):
    prepared = prepare(copy.deepcopy(network), settings, (batch[0],)).eval()
    with torch.no_grad():
        for sample in batch:
            prepared(sample)
    return prepared


for name, network, batch, made in networks.both():
    settings = quantization.get_default_qconfig_mapping("qnnpack")
    training = quantization.get_default_qat_qconfig_mapping("x86", version=0)
    if name == "transformer":
        # The exporter knows no other quantized operator of a transformer.
        settings, training = (
            quantization.QConfigMapping().set_object_type(torch.nn.Linear, each.global_qconfig)
            for each in (settings, training)
        )
    converted = quantize_fx.convert_fx(calibrated(network, batch, quantize_fx.prepare_fx, settings))
    networks.export(converted, batch[0], made.path("converted"))
    fake = calibrated(network, batch, quantize_fx.prepare_qat_fx, training)
    fake.apply(quantization.disable_observer)
    networks.export(fake, batch[0], made.path("fake_quantized"))
