quantscope_folder(COLD USES io samples targets)
