#pragma once

#include <imgui.h>

#include <cstddef>
#include <span>

#include "wasm/viewer/scene.h"

namespace quantscope::viewer {

/// A picture on the graphics card.
class Texture {
 public:
  Texture(size_t width, size_t height, std::span<const ImU32> pixels);
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture();

  /// Its pixels stay squares, however large: each is an element.
  void draw(Rectangle area) const;
  /// For a photo.
  void draw_smoothly(Rectangle area) const;

 private:
  unsigned name_ = 0;
};

}  // namespace quantscope::viewer
