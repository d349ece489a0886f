#pragma once

#include <string>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

namespace quantscope::quantize {

/// The finite float32 matrices that are read by nothing but a Gather of rows by token ids, unless
/// that Gather is among the `float_nodes`.
std::vector<std::string> embedding_tables(const Graph& graph, const NameSet& float_nodes);

/// uint8, with a scale and a zero point for each feature: rows can then be gathered before they are
/// decoded. If a few huge rows would set those scales, each row gets its own.
Encoding encoding_for_table(const Tensor& table);

}  // namespace quantscope::quantize
