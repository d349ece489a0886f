quantscope_folder(USES run stats)
