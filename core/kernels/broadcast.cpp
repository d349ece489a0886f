#include "core/kernels/broadcast.h"

#include <algorithm>

namespace quantscope::kernels {

std::optional<Broadcast> Broadcast::of(Shape a, Shape b) {
  const size_t rank = std::max(a.size(), b.size());
  a.insert(a.begin(), rank - a.size(), 1);
  b.insert(b.begin(), rank - b.size(), 1);
  Broadcast result;
  result.shape_.resize(rank);
  result.strides_.fill(std::vector<size_t>(rank));
  std::array<size_t, 2> strides = {1, 1};
  bool is_in_line = true;
  for (size_t axis = rank; axis-- > 0;) {
    if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return std::nullopt;
    const int64_t size = a[axis] == 1 ? b[axis] : a[axis];
    result.shape_[axis] = size;
    if (size == 1) continue;
    const std::array<size_t, 2> steps = {a[axis] == size, b[axis] == size};
    if (result.line_length_ == 1) result.line_steps_ = steps;
    is_in_line = is_in_line && steps == result.line_steps_;
    if (is_in_line) result.line_length_ *= static_cast<size_t>(size);
    for (const size_t operand : {0, 1}) {
      result.strides_[operand][axis] = steps[operand] * strides[operand];
      if (steps[operand] == 1) strides[operand] *= static_cast<size_t>(size);
    }
  }
  return result;
}

size_t Broadcast::offset(size_t operand, size_t element) const {
  size_t offset = 0;
  for (size_t axis = shape_.size(); axis-- > 0; element /= static_cast<size_t>(shape_[axis])) {
    offset += element % static_cast<size_t>(shape_[axis]) * strides_[operand][axis];
  }
  return offset;
}

}  // namespace quantscope::kernels
