# The libraries under the core. Those that are compiled here come from a source tree that the
# builder names, so that the native and the WebAssembly build use the same version.

function(quantscope_require variable file what)
  set(${variable} "" CACHE PATH "${what}")
  if(NOT EXISTS "${${variable}}/${file}")
    message(FATAL_ERROR "Set ${variable} to ${what}: it must hold ${file}. "
                        "./dev build does this for you.")
  endif()
endfunction()

function(quantscope_third_party name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;INCLUDE;DEFINE")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_include_directories(${name} SYSTEM PUBLIC ${arg_INCLUDE})
  target_compile_definitions(${name} PUBLIC ${arg_DEFINE})
  target_compile_options(${name} PRIVATE -w -ffunction-sections -fdata-sections)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

quantscope_require(QUANTSCOPE_PROTOBUF_DIR src/google/protobuf/arena.cc "protobuf 3.21's sources")
set(protobuf_sources
  any_lite arena arenastring arenaz_sampler extension_set generated_enum_util
  generated_message_tctable_lite generated_message_util implicit_weak_message inlined_string_field
  map message_lite parse_context repeated_field repeated_ptr_field wire_format_lite
  io/coded_stream io/strtod io/zero_copy_stream io/zero_copy_stream_impl
  io/zero_copy_stream_impl_lite
  stubs/bytestream stubs/common stubs/int128 stubs/status stubs/statusor stubs/stringpiece
  stubs/stringprintf stubs/structurally_valid stubs/strutil stubs/time)
list(TRANSFORM protobuf_sources REPLACE ".+" "${QUANTSCOPE_PROTOBUF_DIR}/src/google/protobuf/\\0.cc")
quantscope_third_party(protobuf_lite
  SOURCES ${protobuf_sources}
  INCLUDE ${QUANTSCOPE_PROTOBUF_DIR}/src)

quantscope_require(QUANTSCOPE_ONNX_DIR onnx/checker.cc "onnx's sources")
find_program(QUANTSCOPE_PROTOC protoc REQUIRED DOC "protoc, of the same version as the sources")
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB_RECURSE onnx_sources ${QUANTSCOPE_ONNX_DIR}/onnx/*.cc)
list(FILTER onnx_sources EXCLUDE REGEX "/onnx/test/|cpp2py_export")
foreach(proto onnx-ml onnx-operators-ml onnx-data)
  add_custom_command(
    OUTPUT ${generated}/onnx/${proto}.pb.cc ${generated}/onnx/${proto}.pb.h
    COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
    COMMAND ${QUANTSCOPE_PROTOC} -I ${QUANTSCOPE_ONNX_DIR} --cpp_out=lite:${generated}
            ${QUANTSCOPE_ONNX_DIR}/onnx/${proto}.proto
    DEPENDS ${QUANTSCOPE_ONNX_DIR}/onnx/${proto}.proto)
  list(APPEND onnx_sources ${generated}/onnx/${proto}.pb.cc)
  list(APPEND onnx_headers ${generated}/onnx/${proto}.pb.h)
endforeach()
add_custom_target(onnx_headers DEPENDS ${onnx_headers})
quantscope_third_party(onnx
  SOURCES ${onnx_sources}
  INCLUDE ${QUANTSCOPE_ONNX_DIR} ${generated}
  DEFINE ONNX_ML=1 ONNX_NAMESPACE=onnx ONNX_USE_LITE_PROTO=1 __ONNX_NO_DOC_STRINGS)
add_dependencies(onnx onnx_headers)
target_link_libraries(onnx PUBLIC protobuf_lite)
# Nearly all of it is operator tables, which run once: optimize for size and for build time.
target_compile_options(onnx PRIVATE $<IF:$<BOOL:${EMSCRIPTEN}>,-Os,-O1>)

quantscope_require(QUANTSCOPE_LIBDEFLATE_DIR libdeflate.h "libdeflate's sources")
file(GLOB_RECURSE libdeflate_sources ${QUANTSCOPE_LIBDEFLATE_DIR}/lib/*.c)
quantscope_third_party(libdeflate
  SOURCES ${libdeflate_sources}
  INCLUDE ${QUANTSCOPE_LIBDEFLATE_DIR})

quantscope_require(QUANTSCOPE_WUFFS_DIR release/c "Wuffs' sources")
set(wuffs_modules BASE BMP JPEG PNG ADLER32 CRC32 DEFLATE ZLIB)
list(TRANSFORM wuffs_modules PREPEND WUFFS_CONFIG__MODULE__)
# Its SIMD code rounds JPEG pixels differently from libjpeg, and from one CPU to the next.
quantscope_third_party(wuffs
  SOURCES ${QUANTSCOPE_WUFFS_DIR}/release/c/wuffs-unsupported-snapshot.c
  INCLUDE ${QUANTSCOPE_WUFFS_DIR}/release/c
  DEFINE WUFFS_CONFIG__AVOID_CPU_ARCH WUFFS_CONFIG__MODULES ${wuffs_modules})
target_compile_definitions(wuffs PRIVATE WUFFS_IMPLEMENTATION
  WUFFS_CONFIG__DST_PIXEL_FORMAT__ENABLE_ALLOWLIST WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_BGRA_NONPREMUL)

quantscope_require(QUANTSCOPE_YAML_DIR include/yaml-cpp/yaml.h "yaml-cpp's sources")
file(GLOB yaml_sources ${QUANTSCOPE_YAML_DIR}/src/*.cpp)
quantscope_third_party(yaml
  SOURCES ${yaml_sources}
  INCLUDE ${QUANTSCOPE_YAML_DIR}/include
  DEFINE YAML_CPP_STATIC_DEFINE)
# Version 0.8 counts on other headers to bring <cstdint> along.
target_compile_options(yaml PRIVATE -Os -include cstdint)
set_target_properties(yaml PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

quantscope_require(QUANTSCOPE_EIGEN_DIR Eigen/Core "Eigen's headers")
add_library(eigen INTERFACE)
target_include_directories(eigen SYSTEM INTERFACE ${QUANTSCOPE_EIGEN_DIR})
target_compile_definitions(eigen INTERFACE EIGEN_DONT_PARALLELIZE)

if(EMSCRIPTEN)
  # Highway and nlohmann_json serve as headers alone. Link to just these two: the host's whole
  # include folder would shadow Emscripten's.
  quantscope_require(QUANTSCOPE_HEADERS_DIR hwy/highway.h "the folder with hwy/ and nlohmann/")
  set(links ${CMAKE_CURRENT_BINARY_DIR}/include)
  file(MAKE_DIRECTORY ${links})
  foreach(folder hwy nlohmann)
    file(CREATE_LINK ${QUANTSCOPE_HEADERS_DIR}/${folder} ${links}/${folder} SYMBOLIC)
  endforeach()
  foreach(name hwy::hwy nlohmann_json::nlohmann_json)
    add_library(${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(${name} INTERFACE ${links})
  endforeach()
  target_compile_definitions(hwy::hwy INTERFACE HWY_COMPILE_ONLY_STATIC HWY_HEADER_ONLY)
else()
  find_package(hwy REQUIRED GLOBAL)
  find_package(nlohmann_json 3.11 REQUIRED GLOBAL)
endif()
