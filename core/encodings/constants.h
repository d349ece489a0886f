#pragma once

#include <optional>
#include <string>

#include "core/graph/graph_index.h"

namespace quantscope {

/// A constant's value, also behind the Identity and Cast nodes that exporters leave.
std::optional<Tensor> constant_value(const GraphIndex& index, const std::string& name);

}  // namespace quantscope
