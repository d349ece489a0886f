quantscope_folder(USES io)
