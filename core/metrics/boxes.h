#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace quantscope::metrics {

struct Box {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  float score = 0;
  int64_t label = 0;
  size_t image = 0;  ///< within a batch
};

/// Non-maximum suppression within each class and image. The result is by falling score.
std::vector<Box> suppress_duplicates(std::vector<Box> boxes);

/// Pairs boxes off one to one, with the same class and an IoU of at least 0.5. Returns the pairs'
/// places in the two lists.
std::vector<std::pair<size_t, size_t>> match_boxes(const std::vector<Box>& reference,
                                                   const std::vector<Box>& candidate);

}  // namespace quantscope::metrics
