quantscope_folder(USES tensor)
