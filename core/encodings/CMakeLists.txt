quantscope_folder(USES run)
