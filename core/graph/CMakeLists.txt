quantscope_folder(USES tensor LIBRARIES onnx)
