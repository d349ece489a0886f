#include "core/encodings/storage.h"

#include <algorithm>
#include <cmath>

namespace quantscope::inline encodings {

Range limits_of(const Encoding& encoding, double margin) {
  const auto value = [&](double code) {
    return (code - encoding.zero_points[0]) * encoding.scales[0];
  };
  const double low = value(encoding.codes().min - margin);
  const double high = value(encoding.codes().max + margin);
  return {std::min(low, high), std::max(low, high)};
}

Storage storage_of(ElementType type, const std::optional<Encoding>& encoding) {
  Storage storage{.type = std::string(name_of(type))};
  if (!encoding) return storage;
  if (!encoding->per_tensor()) {
    storage.granularity = encoding->block_size > 0 ? "block" : "channel";
    return storage;
  }
  storage.granularity = "tensor";
  storage.scale = encoding->scales[0];
  storage.zero_point = std::llround(encoding->zero_points[0]);
  storage.limits = limits_of(*encoding, 0);
  return storage;
}

}  // namespace quantscope::inline encodings
