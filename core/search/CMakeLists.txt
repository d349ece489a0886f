quantscope_folder(COLD USES compare quantize)
