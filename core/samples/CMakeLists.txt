quantscope_folder(USES tensor LIBRARIES wuffs)
