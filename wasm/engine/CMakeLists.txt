add_library(web_host STATIC dropped_files.cpp web_runtime.cpp)
target_link_libraries(web_host PUBLIC core::tensor)
