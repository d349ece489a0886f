quantscope_require(QUANTSCOPE_IMGUI_DIR imgui.h "Dear ImGui's sources")
quantscope_require(QUANTSCOPE_IMPLOT_DIR implot.h "ImPlot's sources")
file(GLOB imgui_sources ${QUANTSCOPE_IMGUI_DIR}/imgui*.cpp ${QUANTSCOPE_IMPLOT_DIR}/implot*.cpp)
list(FILTER imgui_sources EXCLUDE REGEX "_demo\\.cpp$")
quantscope_third_party(imgui
  SOURCES ${imgui_sources} ${QUANTSCOPE_IMGUI_DIR}/backends/imgui_impl_opengl3.cpp
  INCLUDE ${QUANTSCOPE_IMGUI_DIR} ${QUANTSCOPE_IMGUI_DIR}/backends ${QUANTSCOPE_IMPLOT_DIR}
  DEFINE ImDrawIdx=unsigned IMGUI_USE_WCHAR32 IMGUI_DEFINE_MATH_OPERATORS IMGUI_IMPL_OPENGL_ES3
         IMGUI_DISABLE_DEBUG_TOOLS IMGUI_DISABLE_DEFAULT_FONT IMGUI_DISABLE_DEFAULT_SHELL_FUNCTIONS)
# ImPlot would compile every kind of plot for ten number types.
target_compile_options(imgui PRIVATE -Os "-DIMPLOT_CUSTOM_NUMERIC_TYPES=(double)")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
quantscope_module(viewer
  SOURCES ${sources}
  LIBRARIES core::report imgui
  SETTINGS ENVIRONMENT=web MIN_WEBGL_VERSION=2 MAX_WEBGL_VERSION=2)
target_compile_options(viewer PRIVATE -Os)
quantscope_unity_build(viewer)
