quantscope_folder()
target_compile_definitions(core_base PRIVATE QUANTSCOPE_VERSION="${PROJECT_VERSION}")
