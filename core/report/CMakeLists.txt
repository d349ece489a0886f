quantscope_folder(USES analysis)
