quantscope_folder(USES tensor LIBRARIES hwy::hwy)
