#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/stats/figures.h"
#include "core/tensor/layout.h"

// The few values that an analysis keeps, so that it can show what its figures are made of.

namespace quantscope::inline analysis {

/// Rows of red, green and blue bytes.
struct Picture {
  size_t width = 0;
  size_t height = 0;
  std::vector<uint8_t> rgb;
};

/// One channel of both sides' tensors in one sample, as a grid of cells.
struct Plane {
  size_t sample = 0;
  std::string sample_name;
  Shape shape;                 ///< of the whole tensor in that sample
  std::optional<size_t> axis;  ///< of the channels; nothing if the plane is the whole tensor
  size_t channel = 0;
  /// A cell stands for so many rows and columns, and holds the pair in them that differs most.
  /// The cells of the reference's least and greatest value hold those, unless the error is largest
  /// there.
  size_t row_step = 1;
  size_t column_step = 1;
  std::vector<float> reference;
  std::vector<float> candidate;
  std::optional<Range> range;  ///< of both sides' finite values, if the cells leave some out
};

struct WorstElement {
  size_t sample = 0;
  Shape at;
  double reference = 0;
  double candidate = 0;
};

/// Of one view of a layer's error. Both lists have the worst first.
struct Excerpts {
  std::vector<Plane> planes;
  std::vector<WorstElement> worst_elements;
};

/// How far apart two values are: infinitely if the candidate alone has no number.
float gap_between(float reference, float candidate);

Shape coordinates_of(size_t offset, const Shape& shape);

/// How a tensor's elements are laid out as planes. The last axis runs across, and the others down.
class PlaneLayout {
 public:
  /// If a channel would be a mere line, the whole tensor is one plane. A line is wrapped.
  PlaneLayout(const Shape& shape, std::optional<size_t> channel_axis);

  std::optional<size_t> axis() const { return axis_; }
  size_t channels() const { return around_.channels; }
  size_t rows() const { return (elements() + columns_ - 1) / columns_; }
  size_t columns() const { return columns_; }
  bool is_wrapped() const { return is_wrapped_; }

  /// Where an element lies in the tensor. Nothing past the end of a wrapped line.
  std::optional<size_t> offset(size_t channel, size_t row, size_t column) const;
  /// How many cells a plane with these steps has.
  size_t cells(size_t row_step, size_t column_step) const;

  /// With at most `most_side` cells each way, and no sample yet.
  Plane cut(std::span<const float> reference, std::span<const float> candidate, size_t channel,
            size_t most_side) const;

 private:
  size_t elements() const { return around_.outer * around_.inner; }
  /// Calls `visit(cell, offset)` for each element of the plane's channel.
  void for_each_element(const Plane& plane, auto visit) const;
  void keep_extremes(std::span<const float> reference, std::span<const float> candidate,
                     size_t worst_cell, Plane& plane) const;

  Shape shape_;
  std::optional<size_t> axis_;
  ChannelLayout around_;
  size_t columns_ = 1;
  bool is_wrapped_ = false;
};

}  // namespace quantscope::inline analysis
