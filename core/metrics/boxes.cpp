#include "core/metrics/boxes.h"

#include <algorithm>
#include <functional>
#include <numeric>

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

std::vector<std::pair<size_t, size_t>> match_boxes(const std::vector<Box>& reference,
                                                   const std::vector<Box>& candidate) {
  std::vector<size_t> left(candidate.size());
  std::iota(left.begin(), left.end(), 0);
  std::vector<std::pair<size_t, size_t>> matches;
  for (size_t at = 0; at < reference.size(); ++at) {
    const auto iou = [&](size_t other) { return overlap(reference[at], candidate[other]); };
    const auto best = std::ranges::max_element(left, {}, iou);
    if (best != left.end() && iou(*best) >= kMatchingIou) {
      matches.emplace_back(at, *best);
      left.erase(best);
    }
  }
  return matches;
}

}  // namespace quantscope::metrics
