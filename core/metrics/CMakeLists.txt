quantscope_folder(USES encodings)
