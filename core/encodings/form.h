#pragma once

#include <cstdint>
#include <string>

#include "core/graph/graph.h"

namespace quantscope::inline encodings {

/// How a model holds its numbers.
enum class Form : uint8_t { float32, float16, bfloat16, qdq, qoperator, dynamic, weights_only };

Form form_of(const Graph& graph);
inline bool has_codes(Form form) { return form >= Form::qdq; }
/// As in reports and bundles, such as "Q/DQ".
std::string form_name(Form form);

}  // namespace quantscope::inline encodings
