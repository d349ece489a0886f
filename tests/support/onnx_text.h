#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"

// Models for tests, written in ONNX's text syntax. Without a header of its own, a model imports
// opset 21 and the domains com.microsoft and test.quantscope.

namespace quantscope {

/// The bytes of an .onnx file.
std::string serialized_model(std::string_view text);
/// The bytes of a .pb file, from text such as "float[2] {1, 2}".
std::string serialized_tensor(std::string_view text);

/// As `load_model` reads it.
Model model_of(std::string_view text);
/// With the types that inference finds.
Model typed_model_of(std::string_view text);

/// Each node as "y = Add(a, b)".
std::vector<std::string> listing(const Graph& graph);

}  // namespace quantscope
