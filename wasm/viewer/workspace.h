#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"
#include "wasm/viewer/view.h"

namespace quantscope::viewer {

/// The views of one analysis, in pages of up to three panels that fill the display.
class Workspace {
 public:
  explicit Workspace(Analysis analysis);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  Scene& scene() { return scene_; }
  /// Those that have anything to show.
  std::vector<Page> pages() const;
  /// Of the same model.
  void set_baseline(Analysis baseline);

  /// A setting, or "layer". False, and without effect, if the key or the text does not fit.
  bool set(std::string_view key, const std::string& text);
  std::map<std::string, std::string> state() const;

  void draw();
  /// Returns the name of the panel that shows the key's effect, or nothing if it has none.
  std::optional<std::string> press_key(std::string_view key);

 private:
  struct Panel {
    const char* name = nullptr;
    std::shared_ptr<View> view;
  };

  /// `top` and `side` may have no view.
  struct Layout {
    Panel top;
    Panel main;
    Panel side;
  };

  void draw_beside_each_other(const Layout& layout);
  void draw_stacked(const Layout& layout);
  void draw_panel(const Panel& panel, Rectangle area);
  /// In the gap between two panels. Dragging it changes `share`, which is of the display.
  void draw_divider(const char* name, Rectangle gap, float ImVec2::* direction, float& share);
  void select_next_worst(bool forwards);

  Scene scene_;
  std::map<Page, Layout> layouts_;
  float main_share_ = 0.63F;
  float top_share_ = 0.37F;
  /// Keeps Dear ImGui from carrying a scroll position over to the next analysis.
  int serial_;
};

}  // namespace quantscope::viewer
