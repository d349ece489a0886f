quantscope_folder(COLD USES analysis kernels)

# The built-in targets are files like those that users write.
file(GLOB files CONFIGURE_DEPENDS builtin/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(entries "")
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  file(READ ${file} text)
  string(APPEND entries "{\"${name}\", R\"json(${text})json\"},\n")
endforeach()
file(CONFIGURE OUTPUT builtin_targets.inc CONTENT "@entries@" @ONLY)
target_include_directories(core_targets PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
