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

# Compiles the target's sources of each directory as one unit, which takes less than half the time:
# most of it goes into the standard library's templates. So private names must differ within a
# directory. A source with options of its own stays apart.
function(quantscope_unity_build target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP "${group}")
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, in which a private type would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

# The current folder as one library, core::<folder>, made of all its .cpp files.
# The page's build optimizes a COLD one, in which little time is spent, for size. COLD_PARTS names
# the sub-folders for which that holds.
function(quantscope_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "COLD" "" "COLD_PARTS;USES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_COLD_PARTS AND EMSCRIPTEN)
    list(TRANSFORM arg_COLD_PARTS APPEND /*.cpp)
    file(GLOB_RECURSE cold ${arg_COLD_PARTS})
    list(REMOVE_ITEM sources ${cold})
  endif()
  list(TRANSFORM arg_USES PREPEND core::)
  add_library(core_${folder} STATIC ${sources})
  add_library(core::${folder} ALIAS core_${folder})
  target_link_libraries(core_${folder} PUBLIC quantscope_options ${arg_USES} PRIVATE ${arg_LIBRARIES})
  quantscope_unity_build(core_${folder})
  if(arg_COLD AND EMSCRIPTEN)
    target_compile_options(core_${folder} PRIVATE -Os)
  endif()
  if(cold)
    add_library(core_${folder}_cold OBJECT ${cold})
    target_link_libraries(core_${folder}_cold PRIVATE quantscope_options ${arg_USES} ${arg_LIBRARIES})
    target_compile_options(core_${folder}_cold PRIVATE -Os)
    quantscope_unity_build(core_${folder}_cold)
    target_sources(core_${folder} PRIVATE $<TARGET_OBJECTS:core_${folder}_cold>)
  endif()
endfunction()

# Lowest first: a folder includes only those before it, which `./dev lint` checks.
foreach(folder
    base options io tensor stats analysis report graph tokenizer samples run encodings kernels
    targets side_files passes metrics align compare dumps calibrate quantize search diagnose config
    jobs)
  add_subdirectory(${folder})
endforeach()
