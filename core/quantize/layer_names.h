// How a remedy names its layers.

#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/quantize/editable_pair.h"

namespace quantscope::quantize {

/// The layers that a name stands for: a tensor, a node, an operator, a role, ROLE:BLOCKS such as
/// down:2+5-7, or a pattern with * for any text. A role may be a pattern too.
std::vector<size_t> layers_called(std::string_view name, const EditablePair& models);

/// Few names that stand for just these layers.
std::vector<std::string> names_for(std::set<size_t> layers, const EditablePair& models);

}  // namespace quantscope::quantize
