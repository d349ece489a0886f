from quark.onnx import ModelQuantizer, QConfig

import networks
from results import Reader

MODES = {"cnn": ["XINT8", "A8W8", "A16W8"], "transformer": ["A8W8", "INT8_TRANSFORMER_DEFAULT"]}

for name, _, _, made in networks.both():
    for mode in MODES[name]:
        quantizer = ModelQuantizer(QConfig.get_default_config(mode))
        quantizer.quantize_model(made.float, made.path(mode.lower()), Reader(made.samples))
