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
target_compile_options(onnx PRIVATE $<IF:$<BOOL:${EMSCRIPTEN}>,-Oz,-O1>)

quantscope_require(QUANTSCOPE_LIBDEFLATE_DIR libdeflate.h "libdeflate's sources")
file(GLOB_RECURSE libdeflate_sources ${QUANTSCOPE_LIBDEFLATE_DIR}/lib/*.c)
quantscope_third_party(libdeflate
  SOURCES ${libdeflate_sources}
  INCLUDE ${QUANTSCOPE_LIBDEFLATE_DIR})

# For the zip container alone. Without time stamps, the same entries give the same archive.
quantscope_require(QUANTSCOPE_MINIZ_DIR miniz.c "the sources of miniz 3, as it is released")
foreach(file miniz.c miniz.h)
  configure_file(${QUANTSCOPE_MINIZ_DIR}/${file} miniz/${file} COPYONLY)
endforeach()
quantscope_third_party(miniz
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/miniz/miniz.c
  INCLUDE ${CMAKE_CURRENT_BINARY_DIR}/miniz
  DEFINE MINIZ_NO_STDIO MINIZ_NO_TIME MINIZ_NO_ZLIB_APIS MINIZ_NO_ZLIB_COMPATIBLE_NAMES)
target_compile_options(miniz PRIVATE -Os)

quantscope_require(QUANTSCOPE_WUFFS_DIR release/c "Wuffs' sources")
set(wuffs_modules BASE BMP JPEG PNG ADLER32 CRC32 DEFLATE ZLIB)
list(TRANSFORM wuffs_modules PREPEND WUFFS_CONFIG__MODULE__)
# Its SIMD code rounds JPEG pixels differently from libjpeg, and from one CPU to the next.
quantscope_third_party(wuffs
  SOURCES ${QUANTSCOPE_WUFFS_DIR}/release/c/wuffs-unsupported-snapshot.c
  INCLUDE ${QUANTSCOPE_WUFFS_DIR}/release/c
  DEFINE WUFFS_CONFIG__AVOID_CPU_ARCH WUFFS_CONFIG__MODULES ${wuffs_modules})
target_compile_definitions(wuffs PRIVATE WUFFS_IMPLEMENTATION
  WUFFS_CONFIG__DST_PIXEL_FORMAT__ENABLE_ALLOWLIST WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_BGRA_NONPREMUL
  WUFFS_CONFIG__DST_PIXEL_FORMAT__ALLOW_BGRA_NONPREMUL_4X16LE)

# Wuffs does not decode lossy WebP.
quantscope_require(QUANTSCOPE_WEBP_DIR src/webp/decode.h "libwebp's sources")
file(GLOB webp_sources
  ${QUANTSCOPE_WEBP_DIR}/src/dec/*.c ${QUANTSCOPE_WEBP_DIR}/src/dsp/*.c
  ${QUANTSCOPE_WEBP_DIR}/src/utils/*.c)
list(FILTER webp_sources EXCLUDE REGEX
  "/(enc|cost|ssim|lossless_enc|bit_writer|huffman_encode)[^/]*$|_(mips|msa)[^/]*$")
quantscope_third_party(webp SOURCES ${webp_sources} INCLUDE ${QUANTSCOPE_WEBP_DIR}/src)
target_include_directories(webp PRIVATE ${QUANTSCOPE_WEBP_DIR})
if(EMSCRIPTEN)
  target_compile_options(webp PRIVATE -Os)
else()
  # Without it, threads race to set up its tables of functions.
  find_package(Threads REQUIRED)
  target_compile_definitions(webp PRIVATE WEBP_USE_THREAD)
  target_link_libraries(webp PRIVATE Threads::Threads)
endif()

# libtiff's Deflate codec needs zlib, with or without libdeflate.
quantscope_require(QUANTSCOPE_ZLIB_DIR zconf.h.in "zlib's sources")
configure_file(${QUANTSCOPE_ZLIB_DIR}/zconf.h.in ${CMAKE_CURRENT_BINARY_DIR}/zlib/zconf.h COPYONLY)
set(zlib_sources adler32 crc32 deflate inffast inflate inftrees trees zutil)
list(TRANSFORM zlib_sources REPLACE ".+" "${QUANTSCOPE_ZLIB_DIR}/\\0.c")
quantscope_third_party(zlib
  SOURCES ${zlib_sources}
  INCLUDE ${QUANTSCOPE_ZLIB_DIR} ${CMAKE_CURRENT_BINARY_DIR}/zlib
  DEFINE NO_GZIP)

quantscope_require(QUANTSCOPE_TIFF_DIR tiffio.h "the folder libtiff of libtiff 4.7's sources")
# What libtiff's own build would find out, and the codecs that need no further library.
block()
  foreach(feature HAVE_ASSERT_H HAVE_FCNTL_H HAVE_IEEEFP HAVE_SYS_TYPES_H HAVE_UNISTD_H
                  CCITT_SUPPORT LZW_SUPPORT PACKBITS_SUPPORT ZIP_SUPPORT)
    set(${feature} 1)
  endforeach()
  foreach(bits 8 16 32 64)
    set(TIFF_INT${bits}_T int${bits}_t)
    set(TIFF_UINT${bits}_T uint${bits}_t)
  endforeach()
  set(SIZEOF_SIZE_T ${CMAKE_SIZEOF_VOID_P})
  math(EXPR bits "8 * ${SIZEOF_SIZE_T}")
  set(TIFF_SSIZE_T int${bits}_t)
  set(HOST_BIG_ENDIAN 0)
  set(STRIP_SIZE_DEFAULT 8192)
  set(TIFF_MAX_DIR_COUNT 1048576)
  set(LIBTIFF_MAJOR_VERSION 4)
  set(LIBTIFF_MINOR_VERSION 7)
  set(LIBTIFF_MICRO_VERSION 0)
  set(LIBTIFF_RELEASE_DATE 0)
  foreach(header tif_config tiffconf tiffvers)
    configure_file(${QUANTSCOPE_TIFF_DIR}/${header}.h.cmake.in
                   ${CMAKE_CURRENT_BINARY_DIR}/tiff/${header}.h @ONLY)
  endforeach()
endblock()
file(GLOB tiff_sources ${QUANTSCOPE_TIFF_DIR}/tif_*.c)
list(FILTER tiff_sources EXCLUDE REGEX "/tif_win32.c$")
quantscope_third_party(tiff
  SOURCES ${tiff_sources}
  INCLUDE ${QUANTSCOPE_TIFF_DIR} ${CMAKE_CURRENT_BINARY_DIR}/tiff)
target_link_libraries(tiff PRIVATE zlib)
target_compile_options(tiff PRIVATE -Os)

quantscope_require(QUANTSCOPE_YAML_DIR include/yaml-cpp/yaml.h "yaml-cpp's sources")
file(GLOB yaml_sources ${QUANTSCOPE_YAML_DIR}/src/*.cpp)
quantscope_third_party(yaml
  SOURCES ${yaml_sources}
  INCLUDE ${QUANTSCOPE_YAML_DIR}/include
  DEFINE YAML_CPP_STATIC_DEFINE)
# Version 0.8 counts on other headers to bring <cstdint> along.
target_compile_options(yaml PRIVATE -Os -include cstdint)
set_target_properties(yaml PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# For the patterns of tokenizers: UTF-8 with Unicode's properties, and no JIT.
quantscope_require(QUANTSCOPE_PCRE2_DIR src/pcre2.h.generic "PCRE2's sources")
set(pcre2_generated ${CMAKE_CURRENT_BINARY_DIR}/pcre2)
foreach(file config.h.generic pcre2.h.generic pcre2_chartables.c.dist)
  cmake_path(REMOVE_EXTENSION file LAST_ONLY OUTPUT_VARIABLE name)
  configure_file(${QUANTSCOPE_PCRE2_DIR}/src/${file} ${pcre2_generated}/${name} COPYONLY)
endforeach()
file(GLOB pcre2_sources ${QUANTSCOPE_PCRE2_DIR}/src/pcre2_*.c)
list(FILTER pcre2_sources EXCLUDE REGEX
  "_(convert|dfa_match|dftables|fuzzsupport|jit_test|serialize|substitute)\\.c$")
quantscope_third_party(pcre2
  SOURCES ${pcre2_sources} ${pcre2_generated}/pcre2_chartables.c
  INCLUDE ${pcre2_generated}
  DEFINE PCRE2_CODE_UNIT_WIDTH=8 PCRE2_STATIC)
target_include_directories(pcre2 PRIVATE ${QUANTSCOPE_PCRE2_DIR}/src)
target_compile_definitions(pcre2 PRIVATE HAVE_CONFIG_H SUPPORT_UNICODE)
target_compile_options(pcre2 PRIVATE -Os)

quantscope_require(QUANTSCOPE_UTF8PROC_DIR utf8proc.c "utf8proc's sources")
quantscope_third_party(utf8proc
  SOURCES ${QUANTSCOPE_UTF8PROC_DIR}/utf8proc.c
  INCLUDE ${QUANTSCOPE_UTF8PROC_DIR}
  DEFINE UTF8PROC_STATIC)

# For its WAV and FLAC decoders alone.
quantscope_require(QUANTSCOPE_MINIAUDIO_DIR miniaudio.h "the folder with miniaudio.h")
configure_file(${QUANTSCOPE_MINIAUDIO_DIR}/miniaudio.h miniaudio/miniaudio.c COPYONLY)
set(miniaudio_left_out
  DEVICE_IO ENCODING ENGINE GENERATION MP3 NODE_GRAPH RESOURCE_MANAGER RUNTIME_LINKING THREADING)
list(TRANSFORM miniaudio_left_out PREPEND MA_NO_)
quantscope_third_party(miniaudio
  SOURCES ${CMAKE_CURRENT_BINARY_DIR}/miniaudio/miniaudio.c
  INCLUDE ${QUANTSCOPE_MINIAUDIO_DIR}
  DEFINE ${miniaudio_left_out})
target_compile_definitions(miniaudio PRIVATE MINIAUDIO_IMPLEMENTATION)
target_compile_options(miniaudio PRIVATE -Os)

quantscope_require(QUANTSCOPE_EIGEN_DIR Eigen/Core "Eigen's headers")
add_library(eigen INTERFACE)
target_include_directories(eigen SYSTEM INTERFACE ${QUANTSCOPE_EIGEN_DIR})
target_compile_definitions(eigen INTERFACE EIGEN_DONT_PARALLELIZE)

quantscope_require(QUANTSCOPE_RAPIDJSON_DIR rapidjson/encodedstream.h "RapidJSON's headers")
add_library(rapidjson INTERFACE)
target_include_directories(rapidjson SYSTEM INTERFACE ${QUANTSCOPE_RAPIDJSON_DIR})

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
