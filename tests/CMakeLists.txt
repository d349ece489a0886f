find_package(GTest REQUIRED)
include(GoogleTest)

add_library(custom_ops MODULE support/custom_ops.cpp)
target_link_libraries(custom_ops PRIVATE quantscope_options)
target_include_directories(custom_ops SYSTEM PRIVATE ${QUANTSCOPE_ONNXRUNTIME_INCLUDE})
# Python loads it too, and may have an older C++ library than the compiler's. It stays loaded,
# or what it holds on to would count as a leak.
target_link_options(custom_ops PRIVATE
  "$<$<PLATFORM_ID:Linux>:-static-libstdc++;LINKER:--exclude-libs,ALL,-z,nodelete>")

# Models from text, and the real ONNX Runtime to run them on.
add_library(model_support STATIC support/onnx_text.cpp)
target_link_libraries(model_support PUBLIC core::graph core::stats native_host PRIVATE onnx)
target_compile_options(model_support PRIVATE -O0)
target_compile_definitions(model_support INTERFACE
  QUANTSCOPE_RUNTIME_PATH="${QUANTSCOPE_ONNXRUNTIME_LIBRARY}"
  QUANTSCOPE_CUSTOM_OPS_PATH="$<TARGET_FILE:custom_ops>")
add_dependencies(model_support custom_ops)
set(folders_with_models graph samples run encodings kernels targets side_files passes dumps quantize search diagnose jobs)

# One program for each folder under tests/core, named after the core folder that it tests.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/core core/*)
add_custom_target(core_tests)
add_dependencies(core_tests custom_ops)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS core/${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE core::${folder} GTest::gmock GTest::gtest_main)
  if(folder IN_LIST folders_with_models)
    target_link_libraries(${folder}_test PRIVATE model_support)
  endif()
  target_compile_options(${folder}_test PRIVATE -O0)
  quantscope_unity_build(${folder}_test)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST)
  add_dependencies(core_tests ${folder}_test)
endforeach()
target_link_libraries(stats_test PRIVATE hwy::hwy)

find_package(benchmark REQUIRED)
add_executable(kernels_bench EXCLUDE_FROM_ALL bench/kernels_bench.cpp)
target_link_libraries(kernels_bench PRIVATE core::stats benchmark::benchmark_main)
add_executable(passes_bench EXCLUDE_FROM_ALL bench/passes_bench.cpp)
target_link_libraries(passes_bench PRIVATE core::passes model_support)
add_executable(targets_bench EXCLUDE_FROM_ALL bench/targets_bench.cpp)
target_link_libraries(targets_bench PRIVATE core::jobs model_support)

# It links only with Clang.
add_executable(fuzz_parsers EXCLUDE_FROM_ALL fuzz/parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE core::jobs)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
