import onnx
from onnxconverter_common.float16 import convert_float_to_float16

import networks

for _, _, _, made in networks.both():
    made.save("float16", convert_float_to_float16(onnx.load(made.float), keep_io_types=True))
    made.save("float16_ends", convert_float_to_float16(onnx.load(made.float)))
