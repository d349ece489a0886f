quantscope_folder(USES metrics)
