#pragma once

#include "core/graph/graph.h"

// An attribute that is a list of strings stays a serialized message.

namespace quantscope::inline graph {

bool is_text_list(const Attribute& attribute);
Attribute text_list(const std::vector<std::string>& texts);

}  // namespace quantscope::inline graph
