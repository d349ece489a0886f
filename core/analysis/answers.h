// What a model sees in an image, as its application would show it.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/excerpts.h"

namespace quantscope::inline analysis {

/// A class of the whole image, or of a box in it.
struct Prediction {
  int64_t label = 0;
  std::string name;  ///< empty if the model's files do not give it
  double score = 0;
  /// A box's extent, in shares of the image's width and height.
  std::optional<Range> across;
  std::optional<Range> down;
  bool is_disputed = false;  ///< the other side has no such box, or another top class
};

struct Answer {
  std::vector<Prediction> predictions;  ///< by falling score
  std::optional<Picture> mask;          ///< with a colour for each class, and class 0 in black
};

struct Answers {
  Answer reference;
  Answer candidate;
};

}  // namespace quantscope::inline analysis
