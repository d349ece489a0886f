quantscope_folder(USES tensor LIBRARIES hwy::hwy)
# Highway includes each of these once for every instruction set.
set_source_files_properties(counting.cpp kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
