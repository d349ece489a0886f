quantscope_folder(COLD USES quantize LIBRARIES nlohmann_json::nlohmann_json)

# The table as options.json, from which the page's forms and Python's signatures are made.
get_target_property(sources core_config SOURCES)
list(FILTER sources EXCLUDE REGEX "print_options\\.cpp$")
set_target_properties(core_config PROPERTIES SOURCES "${sources}")
add_executable(print_options EXCLUDE_FROM_ALL print_options.cpp)
target_link_libraries(print_options PRIVATE core::config nlohmann_json::nlohmann_json)
target_compile_options(print_options PRIVATE -O0)
if(EMSCRIPTEN)
  set_target_properties(print_options PROPERTIES SUFFIX .cjs)
  target_link_options(print_options PRIVATE -O1 -sASSERTIONS=0 -sSTACK_SIZE=4MB)
endif()
add_custom_command(
  OUTPUT ${CMAKE_BINARY_DIR}/options.json
  COMMAND print_options > ${CMAKE_BINARY_DIR}/options.json
  DEPENDS print_options)
add_custom_target(options_json DEPENDS ${CMAKE_BINARY_DIR}/options.json)
