quantscope_folder(COLD USES passes quantize)
