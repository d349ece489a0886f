quantscope_folder(USES analysis encodings)
