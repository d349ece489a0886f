#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "core/analysis/analysis.h"
#include "wasm/viewer/view.h"

namespace quantscope {

/// The views of one analysis, laid out over the whole display. It starts on the worst layer.
class Workspace {
 public:
  explicit Workspace(Analysis analysis);

  const Scene& scene() const { return scene_; }

  void draw();
  bool press_key(std::string_view key);

 private:
  /// Corners as shares of the display, for each of the two layouts.
  struct Place {
    Rectangle wide;
    Rectangle narrow;
  };

  struct Panel {
    const char* name;
    std::unique_ptr<View> view;
    Place place;
  };

  void draw_panel(const Panel& panel);

  Scene scene_;
  std::vector<Panel> panels_;
  /// Keeps Dear ImGui from carrying a sort order or scroll position over to the next analysis.
  int serial_;
};

}  // namespace quantscope
