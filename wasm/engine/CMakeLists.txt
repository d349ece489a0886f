add_library(web_host STATIC dropped_files.cpp web_runtime.cpp)
target_link_libraries(web_host PUBLIC core::tensor)

quantscope_module(engine
  SOURCES bindings.cpp
  LIBRARIES web_host core::jobs
  SETTINGS ENVIRONMENT=worker MAXIMUM_MEMORY=4GB EXPORTED_RUNTIME_METHODS=HEAPU8)
