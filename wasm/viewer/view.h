#pragma once

#include <string_view>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// The content of one panel of the workspace, or of one tab of the inspector.
class View {
 public:
  virtual ~View() = default;

  virtual void draw(Scene& scene) = 0;
  /// `key` is named as in the DOM. Returns whether the view has a use for it.
  virtual bool press_key(Scene& /*scene*/, std::string_view /*key*/) { return false; }
};

/// The next or the previous of `count`, short of either end.
inline size_t stepped(size_t index, bool forwards, size_t count) {
  if (forwards) return index + 1 < count ? index + 1 : index;
  return index > 0 ? index - 1 : 0;
}

}  // namespace quantscope::viewer
