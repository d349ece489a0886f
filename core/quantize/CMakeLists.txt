quantscope_folder(USES calibrate passes LIBRARIES eigen)
