#pragma once

#include <string>
#include <vector>

#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

namespace quantscope::quantize {

/// The finite float32 matrices that are read by nothing but a Gather of rows by token ids, unless
/// that Gather is among the `float_nodes`.
std::vector<std::string> embedding_tables(const Graph& graph, const NameSet& float_nodes);

/// uint8, with a scale and a zero point for each feature. A few features are far wider than the
/// others, so that is 10 dB better than one scale, and the codes can still be gathered before they
/// are decoded.
Encoding encoding_by_feature(const Tensor& table);

}  // namespace quantscope::quantize
