// The half of web/viewer/core.d.ts that draws, and takes the user's input.

#include <GLES3/gl3.h>
#include <emscripten/bind.h>
#include <emscripten/html5_webgl.h>
#include <imgui.h>
#include <imgui_impl_opengl3.h>
#include <imgui_internal.h>
#include <implot.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <string>

#include "wasm/viewer/shown.h"
#include "wasm/viewer/style/fonts.h"
#include "wasm/viewer/style/theme.h"

namespace quantscope::viewer {
namespace {

using emscripten::val;

/// Dear ImGui scrolls five lines for one unit of the wheel.
constexpr float kPixelsPerWheelUnit = 5 * kBodySize;

/// An object with a rectangle for each name.
val to_js(const auto& areas) {
  val rectangles = val::object();
  for (const auto& [name, area] : areas) {
    val rectangle = val::object();
    rectangle.set("x", area.min.x);
    rectangle.set("y", area.min.y);
    rectangle.set("width", area.size().x);
    rectangle.set("height", area.size().y);
    rectangles.set(name, rectangle);
  }
  return rectangles;
}

val widgets() { return to_js(shown.value().scene().frame.landmarks); }
val figures() { return to_js(shown.value().scene().frame.figures); }

FontSources font_sources_from(const val& fonts) {
  const auto fallback = [fonts](char32_t code_point, float size) {
    const val glyph = fonts.call<val>("fallback", static_cast<unsigned>(code_point), size);
    return GlyphImage{.x = glyph["x"].as<int>(),
                      .y = glyph["y"].as<int>(),
                      .width = glyph["width"].as<int>(),
                      .height = glyph["height"].as<int>(),
                      .advance = glyph["advance"].as<float>(),
                      .rgba = glyph["rgba"].as<std::string>()};
  };
  return {fonts["regular"].as<std::string>(), fonts["medium"].as<std::string>(), fallback};
}

bool attach(const std::string& canvas_selector, const val& fonts) {
  EmscriptenWebGLContextAttributes attributes;
  emscripten_webgl_init_context_attributes(&attributes);
  attributes.majorVersion = 2;
  attributes.alpha = false;
  attributes.depth = false;
  attributes.antialias = false;  // Dear ImGui smooths its own edges
  const auto context = emscripten_webgl_create_context(canvas_selector.c_str(), &attributes);
  if (context == 0) return false;
  emscripten_webgl_make_context_current(context);

  ImGui::CreateContext();
  ImPlot::CreateContext();
  ImGui::GetIO().IniFilename = nullptr;
  ImGui_ImplOpenGL3_Init("#version 300 es");
  load_fonts(font_sources_from(fonts));
  return true;
}

void set_palette(const val& rgb_of) {
  apply_theme([&](const std::string& name) { return rgb_of(name).as<uint32_t>(); });
}

const char* cursor_name() {
  switch (ImGui::GetMouseCursor()) {
    case ImGuiMouseCursor_Hand: return "pointer";
    case ImGuiMouseCursor_ResizeAll: return "grabbing";
    case ImGuiMouseCursor_ResizeEW: return "col-resize";
    case ImGuiMouseCursor_ResizeNS: return "row-resize";
    default: return "default";
  }
}

/// Whether the frame would look other than the one before it.
bool has_changed(const ImDrawData& frame) {
  static std::string last;
  std::string now;
  const auto append = [&](const auto* items, int count) {
    now.append(reinterpret_cast<const char*>(items), count * sizeof(*items));
  };
  append(&frame.DisplaySize, 1);
  append(&frame.FramebufferScale, 1);
  for (const ImDrawList* list : frame.CmdLists) {
    append(list->VtxBuffer.Data, list->VtxBuffer.Size);
    append(list->CmdBuffer.Data, list->CmdBuffer.Size);
  }
  last.swap(now);
  return now != last;
}

val describe_frame() {
  const ImGuiContext& context = *ImGui::GetCurrentContext();
  const ImGuiWindow* hovered = context.HoveredWindow;
  const FrameReport& report = shown.value().scene().frame;
  val frame = val::object();
  frame.set("unsettled", !context.InputEventsQueue.empty());
  frame.set("hasChanged", has_changed(*ImGui::GetDrawData()));
  frame.set("zoomsIn", report.zooms_in);
  frame.set("zoomsOut", report.zooms_out);
  frame.set("pansVertically", report.pans_vertically);
  frame.set("scrollsUp", hovered != nullptr && hovered->Scroll.y > 0);
  frame.set("scrollsDown", hovered != nullptr && hovered->Scroll.y < hovered->ScrollMax.y);
  frame.set("cursor", cursor_name());
  return frame;
}

val draw(float width, float height, float pixel_ratio, double seconds) {
  ImGuiIO& io = ImGui::GetIO();
  io.DisplaySize = {width, height};
  io.DisplayFramebufferScale = {pixel_ratio, pixel_ratio};
  io.DeltaTime = std::max(static_cast<float>(seconds - ImGui::GetTime()), 1e-4F);

  ImGui_ImplOpenGL3_NewFrame();
  ImGui::NewFrame();
  shown.value().draw();
  ImGui::Render();
  return describe_frame();
}

void paint() {
  const ImVec4 page = palette().page;
  glClearColor(page.x, page.y, page.z, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}

void move_pointer(float x, float y) { ImGui::GetIO().AddMousePosEvent(x, y); }
void remove_pointer() { move_pointer(-FLT_MAX, -FLT_MAX); }
void press_pointer(bool down) { ImGui::GetIO().AddMouseButtonEvent(ImGuiMouseButton_Left, down); }
void scroll(float pixels) { ImGui::GetIO().AddMouseWheelEvent(0, -pixels / kPixelsPerWheelUnit); }
void magnify(double factor) { shown.value().scene().magnification *= factor; }
std::string press_key(const std::string& key) { return shown.value().press_key(key).value_or(""); }

}  // namespace

EMSCRIPTEN_BINDINGS(canvas) {
  using emscripten::function;
  function("widgets", widgets);
  function("figures", figures);
  function("attach", attach);
  function("setPalette", set_palette);
  function("draw", draw);
  function("paint", paint);
  function("movePointer", move_pointer);
  function("removePointer", remove_pointer);
  function("pressPointer", press_pointer);
  function("scroll", scroll);
  function("magnify", magnify);
  function("pressKey", press_key);
}

}  // namespace quantscope::viewer
