quantscope_folder(USES graph)
