#pragma once

#include <optional>
#include <string>

#include "core/dumps/dump.h"

namespace quantscope::dumps {

/// How an Ascend chip stores a tensor, and what the tensor was in the source model.
struct AscendStorage {
  std::string format;  ///< "NC1HWC0"; empty if it is unknown
  std::optional<Shape> logical_shape;
  std::string logical_format;  ///< "NHWC", if the source model's axes are in that order
  int64_t groups = 1;          ///< of a convolution's weights
};

/// Sets the `layout` of a tensor that has its stored shape. If that is a blocked one which agrees
/// with the logical shape, the tensor gets the logical shape, and `read` restores it.
void restore_if_known(DumpTensor& tensor, const AscendStorage& storage);

}  // namespace quantscope::dumps
