// What the inputs and outputs of text and speech models are for. Exporters agree on their names.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/tensor/tensor.h"

namespace quantscope::inline graph {

enum class InputRole : uint8_t {
  data,
  token_ids,
  attention_mask,
  token_types,
  positions,
  cache,
  cache_switch,  ///< which branch of a merged decoder runs
};

/// Whole numbers of two axes count as token ids, unless their name says otherwise.
InputRole role_of_input(std::string_view name, ElementType type, size_t rank);
/// Of a sample's inputs, the first with that role. A name like "input_ids" goes before others.
/// Null if there is none.
const TensorMap::value_type* input_with_role(const TensorMap& inputs, InputRole role);

bool is_cache_output(std::string_view name);
/// The output that is the next step's value of a cache.
std::string output_for_cache(std::string_view input);
/// Whether a cache holds the encoder's keys or values, which stay as the first step leaves them.
bool is_cross_attention_cache(std::string_view name);

}  // namespace quantscope::inline graph
