// The inputs that go with token ids: masks, token types, positions and caches.

#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/samples/inputs.h"
#include "core/samples/model_config.h"

namespace quantscope::inline samples {

/// The input that takes the token ids, or null.
const InputSpec* token_input(Inputs inputs);
/// Whether the input's values follow from the token ids.
bool follows_tokens(const InputSpec& input);
/// Whether an output of this shape has a logit for each token of the vocabulary.
bool scores_the_vocabulary(std::string_view output, const Shape& shape,
                           std::optional<int64_t> vocabulary);

/// Adds each such input that the sample lacks. A cache is empty, or zeros that the mask hides if
/// its length is fixed. Throws InputError if a size cannot be known.
void complete_token_inputs(Inputs inputs, const ModelConfig& config, TensorMap& sample);

/// For each position of the token ids, whether the attention mask lets it count. Empty if the
/// inputs have no such ids and mask.
std::vector<bool> real_positions(const TensorMap& inputs);
/// Each row's token ids, without its padding.
std::vector<std::vector<int64_t>> real_tokens(const TensorMap& inputs);

}  // namespace quantscope::inline samples
