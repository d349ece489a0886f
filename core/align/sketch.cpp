// A sketch of n elements holds those at i · kStride mod n, for up to 1,024 values of i. With m as
// the mean of the first sketch,
//
//   likeness(a, b) = 1 − Σ(a − b)² / (Σ(a − m)² + Σ(b − m)²)
//
// Both tensors must hold their elements in the same order.

#include "core/align/sketch.h"

#include <cmath>
#include <numeric>
#include <ranges>

#include "core/tensor/convert.h"

namespace quantscope::align {
namespace {

constexpr size_t kSketchSize = 1024;
/// A prime, so that the places do not fall in step with rows or channels.
constexpr uint64_t kStride = 2654435761;
constexpr size_t kFewestSigns = 48;
/// Fewer values than this have no mean worth removing.
constexpr size_t kFewestForMean = 8;

/// Where an element of the transposed tensor lies in the tensor itself.
size_t place_before(size_t place, std::span<const int64_t> shape, std::span<const int64_t> order) {
  size_t before = 0;
  for (const int64_t axis : order | std::views::reverse) {
    const auto size = static_cast<size_t>(shape[axis]);
    before += place % size * element_count(shape.subspan(axis + 1));
    place /= size;
  }
  return before;
}

}  // namespace

Sketch::Sketch(const Tensor& tensor, std::span<const int64_t> order) {
  if (!is_numeric(tensor.type())) return;
  const Tensor floats = convert(tensor, ElementType::float32);
  const std::span<const float> all = floats.values<float>();
  elements = all.size();
  for (uint64_t i = 0; i < std::min(elements, kSketchSize); ++i) {
    const auto place = static_cast<size_t>(i * kStride % elements);
    const float value = all[order.empty() ? place : place_before(place, tensor.shape(), order)];
    values.push_back(std::isfinite(value) ? value : 0);
  }
}

bool Sketch::varies() const {
  return std::ranges::adjacent_find(values, std::not_equal_to()) != values.end();
}

double likeness(const Sketch& a, const Sketch& b) {
  if (a.elements != b.elements) return 0;
  const size_t count = a.values.size();
  // Without their mean, any two tensors of positive values would look alike.
  const double mean =
      count >= kFewestForMean && a.varies()
          ? std::accumulate(a.values.begin(), a.values.end(), 0.0) / static_cast<double>(count)
          : 0;
  double distance = 0;
  double energy = 0;
  for (size_t i = 0; i < count; ++i) {
    const double x = a.values[i] - mean;
    const double y = b.values[i] - mean;
    distance += (x - y) * (x - y);
    energy += x * x + y * y;
  }
  return distance == 0 ? 1 : 1 - distance / energy;
}

std::optional<double> sign_correlation(const Sketch& a, const Sketch& b) {
  if (a.elements != b.elements) return std::nullopt;
  size_t signs = 0;
  double sum = 0;
  for (size_t i = 0; i < a.values.size(); ++i) {
    if (a.values[i] == 0 || b.values[i] == 0) continue;
    ++signs;
    sum += (a.values[i] > 0) == (b.values[i] > 0) ? 1 : -1;
  }
  if (signs < kFewestSigns) return std::nullopt;
  return sum / static_cast<double>(signs);
}

}  // namespace quantscope::align
