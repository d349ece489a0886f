#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/dumps/dump.h"

namespace quantscope::dumps {

/// One inference that two dumps both hold. The tensors are by key.
struct SharedSample {
  using Tensors = std::map<std::string_view, const DumpTensor*>;

  std::string name;
  Tensors reference;
  Tensors candidate;
};

/// By name if the dumps have a sample's name in common, and otherwise by position.
std::vector<SharedSample> shared_samples(const Dump& reference, const Dump& candidate);

}  // namespace quantscope::dumps
