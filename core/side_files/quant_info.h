#pragma once

#include <optional>
#include <vector>

#include "core/base/files.h"
#include "core/encodings/encoding.h"
#include "core/graph/graph.h"

namespace quantscope::side_files {

/// The fix positions in the quant_info.json of AMD's PyTorch quantizer, by the names used there.
struct QuantInfo {
  using Positions = ByName<std::vector<std::optional<Encoding>>>;

  Positions parameters;
  Positions outputs;
  Positions inputs;
};

/// Throws InputError if the file is no such JSON.
QuantInfo read_quant_info(const File& file, std::string_view name);

/// value = code · 2^−position
Encoding fix_encoding(int position, ElementType type = ElementType::int8);

/// The fix position under which the floats round to the codes, if there is one.
std::optional<int> fix_position(const Tensor& codes, const Tensor& floats);

}  // namespace quantscope::side_files
