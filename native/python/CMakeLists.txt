find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 CONFIG REQUIRED)

# What depends on Python's version is in the package nanobind-backend, so one module serves all.
nanobind_add_module(python_module BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS
  lent_files.cpp module.cpp)
target_link_libraries(python_module PRIVATE native_commands)
set_target_properties(python_module PROPERTIES OUTPUT_NAME _native BUILD_RPATH "$ORIGIN/lib")

# The functions' keywords come from the options table: at import, and in a stub for type checkers.
set(table ${CMAKE_BINARY_DIR}/options.json)
set(stub ${CMAKE_CURRENT_BINARY_DIR}/_commands.pyi)
add_custom_command(
  OUTPUT ${stub}
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stub.py ${table} ${stub}
  DEPENDS options_json ${table} write_stub.py quantscope/_commands.py quantscope/_table.py)
add_custom_target(python_stub DEPENDS ${stub})
add_dependencies(python_module python_stub)

quantscope_install(python_module . lib python)
install(DIRECTORY quantscope/ DESTINATION . COMPONENT python PATTERN __pycache__ EXCLUDE)
install(FILES ${table} ${stub} DESTINATION . COMPONENT python)
