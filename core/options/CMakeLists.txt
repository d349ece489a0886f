quantscope_folder(COLD USES base)
