quantscope_folder(COLD_PARTS lifting writing USES run stats)
