quantscope_folder(USES align)
