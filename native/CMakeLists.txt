find_package(CLI11 2.6 REQUIRED)
find_package(Threads REQUIRED)
find_path(QUANTSCOPE_ONNXRUNTIME_INCLUDE onnxruntime_c_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session
  DOC "The folder with ONNX Runtime's C header, of version 1.17 or later")
find_library(QUANTSCOPE_ONNXRUNTIME_LIBRARY onnxruntime REQUIRED
  DOC "The ONNX Runtime library that the CLI loads")

# The program finds its libraries in ../lib, wherever the two folders are moved.
set(lib ${QUANTSCOPE_OUTPUT_DIR}/lib)
set(runtime_name ${CMAKE_SHARED_LIBRARY_PREFIX}onnxruntime${CMAKE_SHARED_LIBRARY_SUFFIX})
add_custom_command(
  OUTPUT ${lib}/${runtime_name}
  COMMAND ${CMAKE_COMMAND} -E copy ${QUANTSCOPE_ONNXRUNTIME_LIBRARY} ${lib}/${runtime_name}
  DEPENDS ${QUANTSCOPE_ONNXRUNTIME_LIBRARY})
add_custom_target(runtime_library DEPENDS ${lib}/${runtime_name})

# What the core asks of a host. The tests use it too.
file(GLOB host_sources CONFIGURE_DEPENDS ort/*.cpp)
add_library(native_host STATIC ${host_sources}
  platform/disk_files.cpp platform/new_folder.cpp platform/threads.cpp)
target_link_libraries(native_host PUBLIC core::tensor Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(native_host SYSTEM PRIVATE ${QUANTSCOPE_ONNXRUNTIME_INCLUDE})
add_dependencies(native_host runtime_library)
quantscope_unity_build(native_host)

# The commands, for the program and for Python.
file(GLOB command_sources CONFIGURE_DEPENDS cli/commands/*.cpp vendor/*.cpp)
add_library(native_commands STATIC ${command_sources}
  platform/caller.cpp platform/drafts.cpp platform/interruption.cpp platform/machine.cpp
  platform/output_folder.cpp platform/staged_folder.cpp platform/subprocess.cpp)
target_link_libraries(native_commands PUBLIC core::jobs native_host)
quantscope_unity_build(native_commands)
target_compile_definitions(native_commands PRIVATE QUANTSCOPE_RUNTIME_NAME="${runtime_name}")
# Hosts have older C++ libraries than the compiler's, and ONNX Runtime must go on using theirs.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT QUANTSCOPE_SANITIZERS)
  target_link_options(native_commands INTERFACE
    -static-libstdc++ LINKER:--exclude-libs,ALL,--gc-sections)
endif()

file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(quantscope ${program_sources})
target_link_libraries(quantscope PRIVATE native_commands CLI11::CLI11)
set_target_properties(quantscope PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${QUANTSCOPE_OUTPUT_DIR}/bin
  BUILD_RPATH "$ORIGIN/../lib")
get_target_property(highway_type hwy::hwy TYPE)
if(highway_type STREQUAL "SHARED_LIBRARY")
  add_custom_command(TARGET quantscope POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy_if_different
            $<TARGET_FILE:hwy::hwy> ${lib}/$<TARGET_SONAME_FILE_NAME:hwy::hwy>)
endif()
# Parsing arguments runs once, and optimizing CLI11 takes a minute.
set_source_files_properties(cli/command_line.cpp cli/usage.cpp PROPERTIES COMPILE_OPTIONS -O0)

include(install.cmake)
if(QUANTSCOPE_PYTHON)
  add_subdirectory(python)
endif()
