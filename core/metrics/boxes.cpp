#include "core/metrics/boxes.h"

#include <algorithm>
#include <functional>

namespace quantscope::metrics {
namespace {

constexpr float kDuplicateIou = 0.45F;
constexpr float kMatchingIou = 0.5F;

float area(float left, float top, float right, float bottom) {
  return std::max(0.0F, right - left) * std::max(0.0F, bottom - top);
}

/// 0 between classes or images.
float overlap(const Box& a, const Box& b) {
  if (a.label != b.label || a.image != b.image) return 0;
  const float both = area(std::max(a.left, b.left), std::max(a.top, b.top),
                          std::min(a.right, b.right), std::min(a.bottom, b.bottom));
  const float either =
      area(a.left, a.top, a.right, a.bottom) + area(b.left, b.top, b.right, b.bottom) - both;
  if (either > 0) return both / either;
  return a.left == b.left && a.top == b.top ? 1 : 0;
}

}  // namespace

std::vector<Box> suppress_duplicates(std::vector<Box> boxes) {
  std::ranges::stable_sort(boxes, std::greater(), &Box::score);
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto covers = [&](const Box& better) { return overlap(better, box) > kDuplicateIou; };
    if (std::ranges::none_of(kept, covers)) kept.push_back(box);
  }
  return kept;
}

size_t count_matches(const std::vector<Box>& reference, std::vector<Box> candidate) {
  size_t matches = 0;
  for (const Box& box : reference) {
    const auto iou = [&](const Box& other) { return overlap(box, other); };
    const auto best = std::ranges::max_element(candidate, {}, iou);
    if (best != candidate.end() && iou(*best) >= kMatchingIou) {
      candidate.erase(best);
      ++matches;
    }
  }
  return matches;
}

}  // namespace quantscope::metrics
