quantscope_folder(USES compare report)
