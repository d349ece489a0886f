#pragma once

#include <imgui.h>

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "core/analysis/analysis.h"

namespace quantscope {

struct Rectangle {
  ImVec2 min;
  ImVec2 max;
};

/// What the views of one analysis share.
struct Scene {
  Analysis analysis;
  /// An index into the layers. Views exist only for an analysis that has some.
  size_t selected = 0;
  /// Where the last frame drew the widgets that a script may want to click, by name.
  std::map<std::string, Rectangle> landmarks;

  const LayerResult& selected_layer() const { return analysis.layers[selected]; }

  /// Makes a landmark of the widget just drawn, if it is in sight.
  void mark_item(const std::string& name) {
    if (!ImGui::IsItemVisible()) return;
    landmarks[name] = {ImGui::GetItemRectMin(), ImGui::GetItemRectMax()};
  }
};

/// The content of one panel of the workspace.
class View {
 public:
  virtual ~View() = default;

  virtual void draw(Scene& scene) = 0;
  /// `key` is named as in the DOM. Returns whether the view has a use for it.
  virtual bool press_key(Scene& /*scene*/, std::string_view /*key*/) { return false; }
};

}  // namespace quantscope
