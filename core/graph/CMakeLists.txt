quantscope_folder(COLD USES tensor stats LIBRARIES onnx)
