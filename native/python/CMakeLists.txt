find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 CONFIG REQUIRED)

# What depends on Python's version is in the package nanobind-backend, so one module serves all.
nanobind_add_module(python_module BACKEND_MODULE nanobind_backend NB_SUPPRESS_WARNINGS module.cpp)
target_link_libraries(python_module PRIVATE native_commands)
set_target_properties(python_module PROPERTIES OUTPUT_NAME _native BUILD_RPATH "$ORIGIN/lib")

quantscope_install(python_module . lib python)
install(DIRECTORY quantscope/ DESTINATION . COMPONENT python PATTERN __pycache__ EXCLUDE)
