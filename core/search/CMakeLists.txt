quantscope_folder(COLD USES quantize)
