quantscope_folder(USES encodings LIBRARIES eigen hwy::hwy)
# Highway includes each of these once for every instruction set.
set_source_files_properties(exact_product.cpp loops.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
