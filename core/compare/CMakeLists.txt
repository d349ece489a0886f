quantscope_folder(USES align samples)
