#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/stats/figures.h"

namespace quantscope::inline encodings {

/// The codes that one kind of tensor may take.
struct Grid {
  ElementType type = ElementType::int8;
  bool symmetric = false;  ///< 0 lies in the middle
  bool power_of_two = false;
  bool drops_sign =
      false;  ///< a range without negative values starts at code 0 of an unsigned type
  bool half_range = false;  ///< symmetric codes stay within half of the type's, as ±64 in int8
  SpareCodes spare;

  Range codes() const { return code_range(type, spare); }
  double steps() const { return codes().max - codes().min; }
};

/// The finest encoding on the grid that covers the range and 0.
Encoding encoding_for(Range range, const Grid& grid);

/// The values of the lowest and the highest code of an encoding with one scale.
Range reach_of(const Encoding& encoding);

/// For a float32 constant, with a scale for each index along `axis` if there is one. With
/// `may_clip`, gives up the largest values where that makes the error smaller.
Encoding encoding_for(const Tensor& constant, std::optional<size_t> axis, const Grid& grid,
                      bool may_clip);

/// Likewise, with a scale for each block along `axis`. Each gives up its largest values where that
/// makes the error smaller. ONNX wants positive scales, and a packed weight may have any.
Encoding block_encoding_for(const Tensor& constant, size_t axis, int64_t block_size,
                            const Grid& grid, bool may_be_negative);

struct BlockFit {
  float scale;
  float zero_point;
};

/// For one such block, with the least squared error. Each value's counts by its `importance`.
BlockFit fit_block(std::span<const float> values, std::span<const float> importance,
                   const Grid& grid, bool may_be_negative);

/// The codes of one output channel or one element, counted from its zero point.
struct RowGrid {
  float scale;
  float lowest;
  float highest;
};

/// Of each of a weight's output channels.
std::vector<RowGrid> row_grids(const Encoding& encoding, size_t rows, const Grid& grid);

}  // namespace quantscope::inline encodings
