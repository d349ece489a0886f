#pragma once

#include <map>
#include <memory>

#include "wasm/viewer/plots/texture.h"

namespace quantscope::viewer {

/// Draws samples' images, with what a model sees in them.
class SamplePictures {
 public:
  /// Centred in the square, under the answer's mask and boxes if it is given. The pictures must
  /// outlive this object.
  void draw(const Picture& image, const Answer* answer, Rectangle square);

 private:
  const Texture& texture_of(const Picture& picture, bool is_mask);

  std::map<const Picture*, std::unique_ptr<Texture>> textures_;
};

/// "tabby: 62%", or "Class 281: 62%" without a name.
std::string prediction_text(const Prediction& prediction);

}  // namespace quantscope::viewer
