#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// Settles the dynamic sizes of the inputs that are generated, within one sample. Sizes with the
/// same symbol are equal, and so are the unnamed ones of inputs with the same declared shape.
class OpenSizes {
 public:
  /// Follow the sizes that real data has.
  void observe(const InputSpec& input, const Shape& actual);
  /// Chooses a usual size for each one that is still open.
  Shape settle(const InputSpec& input);

 private:
  std::map<std::string, int64_t> sizes_;
};

}  // namespace quantscope::inline samples
