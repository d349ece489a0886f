quantscope_folder(USES graph samples)
