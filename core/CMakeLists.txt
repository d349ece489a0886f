include(libraries.cmake)

# What all of Quantscope's own code is compiled with.
add_library(quantscope_options INTERFACE)
target_include_directories(quantscope_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(quantscope_options INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  $<$<BOOL:${QUANTSCOPE_WARNINGS_AS_ERRORS}>:-Werror>)
if(QUANTSCOPE_SANITIZERS)
  target_compile_options(quantscope_options INTERFACE
    -fsanitize=${QUANTSCOPE_SANITIZERS} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -g1
    # Tests are programs, and compile far sooner without it.
    $<$<NOT:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>>:-O1>)
endif()

# The current folder as one library, core::<folder>, made of all its .cpp files.
# The page's build optimizes a COLD one, in which little time is spent, for size. COLD_PARTS names
# the sub-folders for which that holds.
function(quantscope_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "COLD" "" "COLD_PARTS;USES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(TRANSFORM arg_USES PREPEND core::)
  add_library(core_${folder} STATIC ${sources})
  add_library(core::${folder} ALIAS core_${folder})
  target_link_libraries(core_${folder} PUBLIC quantscope_options ${arg_USES} PRIVATE ${arg_LIBRARIES})
  if(arg_COLD AND EMSCRIPTEN)
    target_compile_options(core_${folder} PRIVATE -Os)
  endif()
  if(arg_COLD_PARTS AND EMSCRIPTEN)
    list(TRANSFORM arg_COLD_PARTS APPEND /*.cpp)
    file(GLOB_RECURSE cold ${arg_COLD_PARTS})
    set_source_files_properties(${cold} PROPERTIES COMPILE_OPTIONS -Os)
  endif()
endfunction()

# Lowest first: a folder includes only those before it, which `./dev lint` checks.
foreach(folder
    base io tensor stats analysis report graph samples run encodings kernels targets side_files passes
    metrics align compare dumps calibrate quantize search diagnose config jobs)
  add_subdirectory(${folder})
endforeach()
