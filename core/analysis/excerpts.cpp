#include "core/analysis/excerpts.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace quantscope::inline analysis {
namespace {

size_t divided_up(size_t count, size_t by) { return (count + by - 1) / by; }

Shape long_sizes(Shape shape, std::optional<size_t> without) {
  if (without) shape[*without] = 1;
  std::erase(shape, 1);
  return shape;
}

}  // namespace

float gap_between(float reference, float candidate) {
  if (!std::isfinite(reference)) return 0;
  return std::isfinite(candidate) ? std::abs(candidate - reference)
                                  : std::numeric_limits<float>::infinity();
}

Shape coordinates_of(size_t offset, const Shape& shape) {
  Shape at(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    at[axis] = static_cast<int64_t>(offset % shape[axis]);
    offset /= shape[axis];
  }
  return at;
}

PlaneLayout::PlaneLayout(const Shape& shape, std::optional<size_t> channel_axis) : shape_(shape) {
  if (channel_axis && *channel_axis < shape.size() && long_sizes(shape, channel_axis).size() > 1) {
    axis_ = channel_axis;
  }
  around_ = ChannelLayout::around(shape, axis_);
  const Shape sizes = long_sizes(shape, axis_);
  is_wrapped_ = sizes.size() < 2;
  const double across = is_wrapped_ ? std::ceil(std::sqrt(static_cast<double>(elements())))
                                    : static_cast<double>(sizes.back());
  columns_ = static_cast<size_t>(std::max(across, 1.0));
}

std::optional<size_t> PlaneLayout::offset(size_t channel, size_t row, size_t column) const {
  const size_t place = row * columns_ + column;
  if (column >= columns_ || place >= elements()) return std::nullopt;
  return (place / around_.inner * around_.channels + channel) * around_.inner +
         place % around_.inner;
}

size_t PlaneLayout::cells(size_t row_step, size_t column_step) const {
  if (elements() == 0) return 0;
  const size_t full_rows = divided_up(rows(), row_step) - 1;
  const size_t last_length = std::min(columns_, elements() - full_rows * row_step * columns_);
  return full_rows * divided_up(columns_, column_step) + divided_up(last_length, column_step);
}

void PlaneLayout::for_each_element(const Plane& plane, auto visit) const {
  const size_t across = divided_up(columns_, plane.column_step);
  // As `offset` has it, without a division for each element.
  size_t at = plane.channel * around_.inner;
  size_t left_in_run = around_.inner;
  for (size_t row = 0; row < rows(); ++row) {
    const size_t length = std::min(columns_, elements() - row * columns_);
    size_t cell = row / plane.row_step * across;
    for (size_t first = 0; first < length; first += plane.column_step, ++cell) {
      for (size_t left = std::min(plane.column_step, length - first); left > 0;
           --left, ++at, --left_in_run) {
        if (left_in_run == 0) {
          at += (around_.channels - 1) * around_.inner;
          left_in_run = around_.inner;
        }
        visit(cell, at);
      }
    }
  }
}

void PlaneLayout::keep_extremes(std::span<const float> reference, std::span<const float> candidate,
                                size_t worst_cell, Plane& plane) const {
  struct Extreme {
    float value;
    size_t cell = 0;
    size_t at = 0;
  };
  Extreme least{INFINITY};
  Extreme greatest{-INFINITY};
  Range range{INFINITY, -INFINITY};
  const auto include = [&](double value) {
    if (std::isfinite(value)) range = {std::min(range.min, value), std::max(range.max, value)};
  };
  for_each_element(plane, [&](size_t cell, size_t at) {
    const float value = reference[at];
    if (value < least.value && std::isfinite(value)) least = {value, cell, at};
    if (value > greatest.value && std::isfinite(value)) greatest = {value, cell, at};
    if (candidate[at] < range.min || candidate[at] > range.max) include(candidate[at]);
  });
  for (const auto& [value, cell, at] : {least, greatest}) {
    include(value);
    if (cell == worst_cell || !std::isfinite(value) || !std::isfinite(plane.candidate[cell]))
      continue;
    plane.reference[cell] = value;
    plane.candidate[cell] = candidate[at];
  }
  if (range.min <= range.max) plane.range = range;
}

Plane PlaneLayout::cut(std::span<const float> reference, std::span<const float> candidate,
                       size_t channel, size_t most_side) const {
  Plane plane{.shape = shape_,
              .axis = axis_,
              .channel = channel,
              .row_step = std::max<size_t>(divided_up(rows(), most_side), 1),
              .column_step = divided_up(columns_, most_side)};
  const size_t count = cells(plane.row_step, plane.column_step);
  plane.reference.resize(count);
  plane.candidate.resize(count);
  std::vector<float> gaps(count, -1);
  for_each_element(plane, [&](size_t cell, size_t at) {
    // The first test is the cheap one, and lets NaN through.
    if (std::abs(candidate[at] - reference[at]) <= gaps[cell]) return;
    const float gap = gap_between(reference[at], candidate[at]);
    if (gap <= gaps[cell]) return;
    gaps[cell] = gap;
    plane.reference[cell] = reference[at];
    plane.candidate[cell] = candidate[at];
  });
  if (count < elements()) {
    const auto worst_cell = static_cast<size_t>(std::ranges::max_element(gaps) - gaps.begin());
    keep_extremes(reference, candidate, worst_cell, plane);
  }
  return plane;
}

}  // namespace quantscope::inline analysis
