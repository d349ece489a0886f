#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/files.h"
#include "core/tensor/tensor.h"

namespace quantscope::dumps {

/// What the name of a TIDL trace says.
struct TraceName {
  enum class Content : uint8_t { codes, floats, padded };

  Content content = Content::codes;
  std::string prefix;  ///< without the core and the subgraph
  std::optional<uint64_t> core;
  std::optional<uint64_t> subgraph;
  uint64_t id = 0;
  /// NCHW, with the two axes after N only where they are used.
  Shape shape;
};

std::optional<TraceName> parse_trace_name(std::string_view file_name);

/// The output names in a subgraph's layer_info.txt.
struct LayerInfo {
  std::optional<uint64_t> subgraph;
  std::map<uint64_t, std::string> names;  ///< by the id in a trace's name
};

/// Throws InputError if it is no such file.
LayerInfo read_layer_info(const File& file, std::string_view path);

}  // namespace quantscope::dumps
