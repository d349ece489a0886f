#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/dumps/formats/ascend/ascend_layout.h"

// The JSON that Huawei's compiler makes of an .om model. It tells which of the source model's
// tensors each operator on the device computes.

namespace quantscope::dumps {

struct OmTensor {
  AscendStorage storage;
  /// The source model's node, or its input, that this equals. Empty if there is none for certain.
  std::string origin;
  /// Among that node's outputs; nothing if `origin` is an input.
  std::optional<size_t> origin_index;
  /// If this is what the source model takes as that input.
  std::optional<size_t> model_input;
};

struct OmOperator {
  std::vector<OmTensor> inputs;  ///< without unused ones and control edges, as in a dump
  std::vector<OmTensor> outputs;
};

/// By the operators' names as they appear in file names.
using OmGraph = ByName<OmOperator>;

/// Throws InputError if the file is no such JSON.
OmGraph read_om_graph(const File& file, std::string_view name);

}  // namespace quantscope::dumps
