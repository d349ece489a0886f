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
    -O1 -sASSERTIONS=0    # Binaryen's passes, from -O2 on, take minutes and gain little
    ${arg_SETTINGS})
  set_target_properties(${name} PROPERTIES SUFFIX .cjs RUNTIME_OUTPUT_DIRECTORY ${modules})
endfunction()

set(modules ${CMAKE_BINARY_DIR}/modules)
add_subdirectory(engine)
add_subdirectory(viewer)

add_custom_target(page ALL)
add_dependencies(page viewer)

if(QUANTSCOPE_TESTS)
  quantscope_module(runtime_probe
    SOURCES ${PROJECT_SOURCE_DIR}/tests/browser/runtime_probe.cpp
    LIBRARIES web_host onnx
    SETTINGS ENVIRONMENT=node)
  add_dependencies(page runtime_probe)
endif()
