# A WebAssembly module and the script that loads it, for esbuild to bundle.
function(quantscope_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES;SETTINGS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE embind ${arg_LIBRARIES})
  list(TRANSFORM arg_SETTINGS PREPEND -s)
  target_link_options(${name} PRIVATE
    --no-entry -sMODULARIZE -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=4MB -sFILESYSTEM=0
    -sINCOMING_MODULE_JS_API=wasmBinary
    -sDYNAMIC_EXECUTION=0 # the page's content security policy forbids eval
    # From -O2 on, Binaryen would take a minute. Its quickest passes save nearly as much.
    -O1 -sASSERTIONS=0 -sBINARYEN_EXTRA_PASSES=-O1
    ${arg_SETTINGS})
  set_target_properties(${name} PROPERTIES SUFFIX .cjs RUNTIME_OUTPUT_DIRECTORY ${modules})
endfunction()

set(modules ${CMAKE_BINARY_DIR}/modules)
add_subdirectory(engine)
add_subdirectory(viewer)

set(QUANTSCOPE_FONT "" CACHE FILEPATH "Roboto-Regular.ttf, with Roboto-Medium.ttf beside it")
if(NOT EXISTS "${QUANTSCOPE_FONT}")
  message(FATAL_ERROR "Set QUANTSCOPE_FONT to Roboto-Regular.ttf. ./dev build does this for you.")
endif()
cmake_path(GET QUANTSCOPE_FONT PARENT_PATH fonts)
find_program(QUANTSCOPE_NODE node REQUIRED DOC "Node.js 26 or later")
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/web/* ${PROJECT_SOURCE_DIR}/assets/demo/*)
set(pages ${QUANTSCOPE_OUTPUT_DIR}/web/index.html ${QUANTSCOPE_OUTPUT_DIR}/web/viewer.html)
add_custom_command(
  OUTPUT ${pages}
  COMMAND ${QUANTSCOPE_NODE} ${PROJECT_SOURCE_DIR}/web/pack.ts
          ${modules} ${fonts} ${CMAKE_BINARY_DIR}/options.json ${QUANTSCOPE_OUTPUT_DIR}/web
  DEPENDS engine viewer options_json ${CMAKE_BINARY_DIR}/options.json
          ${page_sources} ${PROJECT_SOURCE_DIR}/package-lock.json
  COMMENT "Packing index.html and viewer.html")
add_custom_target(page ALL DEPENDS ${pages})

if(QUANTSCOPE_TESTS)
  quantscope_module(runtime_probe
    SOURCES ${PROJECT_SOURCE_DIR}/tests/browser/runtime_probe.cpp
    LIBRARIES web_host onnx
    SETTINGS ENVIRONMENT=node)
  add_dependencies(page runtime_probe)
endif()
