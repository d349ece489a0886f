#include "core/samples/text/token_inputs.h"

#include <algorithm>

#include "core/base/strings.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline samples {
namespace {

/// A cache is [batch, heads, past, head size], or has a further axis before those.
Tensor empty_cache(const InputSpec& input, int64_t rows, const ModelConfig& config) {
  Shape shape = input.shape.value();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    if (axis + 1 < shape.size()) {
      shape[axis] = axis + 2 == shape.size() ? 0 : rows;
    } else if (config.head_size) {
      shape[axis] = *config.head_size;
    } else {
      throw InputError(describe(input), "the size of its heads is not known",
                       "Put the model's genai_config.json beside it, or give --input-shape");
    }
  }
  return Tensor::zeros(input.type, std::move(shape));
}

int64_t past_length_in(const TensorMap& sample) {
  for (const auto& [name, tensor] : sample) {
    // Hybrid models also carry the states of convolutions, which have three axes.
    if (role_of_input(name, tensor.type(), tensor.rank()) == InputRole::cache &&
        tensor.rank() > 3 && !is_cross_attention_cache(name))
      return tensor.shape()[tensor.rank() - 2];
  }
  return 0;
}

/// Each token's place among the real ones of its row. `mask` covers the past too.
Tensor positions_under(const Tensor& mask, int64_t length) {
  const std::vector<int64_t> is_real = to_vector<int64_t>(mask);
  const int64_t width = mask.shape()[1];
  std::vector<int64_t> positions;
  int64_t seen = 0;
  for (int64_t at = 0; at < std::ssize(is_real); ++at) {
    seen = (at % width == 0 ? 0 : seen) + (is_real[at] != 0 ? 1 : 0);
    if (at % width >= width - length) positions.push_back(std::max<int64_t>(seen - 1, 0));
  }
  return Tensor::of({mask.shape()[0], length}, positions);
}

/// Over the past and the present tokens.
Tensor full_mask(const TensorMap& sample, const Shape& ids, int64_t past, bool is_past_real) {
  const auto* given = input_with_role(sample, InputRole::attention_mask);
  if (given && given->second.shape() == Shape{ids[0], past + ids[1]}) return given->second;
  const std::vector<bool> is_real = real_positions(sample);
  std::vector<int64_t> mask;
  for (int64_t at = 0; at < ids[0] * ids[1]; ++at) {
    if (at % ids[1] == 0) mask.insert(mask.end(), past, is_past_real ? 1 : 0);
    mask.push_back(is_real.empty() || is_real[at] ? 1 : 0);
  }
  return Tensor::of({ids[0], past + ids[1]}, mask);
}

}  // namespace

const InputSpec* token_input(Inputs inputs) {
  const InputSpec* found = nullptr;
  for (const InputSpec& input : inputs) {
    if (input.role() != InputRole::token_ids) continue;
    if (input.name.starts_with("input")) return &input;
    if (!found) found = &input;
  }
  return found;
}

bool follows_tokens(const InputSpec& input) {
  return input.role() != InputRole::data && input.role() != InputRole::token_ids;
}

bool scores_the_vocabulary(std::string_view output, const Shape& shape,
                           std::optional<int64_t> vocabulary) {
  const std::string name = lower_case(output);
  const auto has = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  if (shape.size() != 3 || has("hidden") || has("emb") || is_cache_output(name)) return false;
  // The head may be padded to a round size.
  return vocabulary ? 20 * std::abs(shape[2] - *vocabulary) <= *vocabulary
                    : has("logits") && shape[2] > UINT8_MAX;
}

void complete_token_inputs(Inputs inputs, const ModelConfig& config, TensorMap& sample) {
  const Shape ids = input_with_role(sample, InputRole::token_ids)->second.shape();
  const bool is_past_real = past_length_in(sample) > 0;
  for (const InputSpec& input : inputs) {
    if (input.role() == InputRole::cache && !sample.contains(input.name))
      sample[input.name] = empty_cache(input, ids[0], config);
  }
  const Tensor mask = full_mask(sample, ids, past_length_in(sample), is_past_real);
  for (const InputSpec& input : inputs) {
    const InputRole role = input.role();
    if (!follows_tokens(input) ||
        (sample.contains(input.name) && role != InputRole::attention_mask))
      continue;
    Tensor value = Tensor::zeros(ElementType::int64, ids);
    if (role == InputRole::attention_mask) value = mask;
    if (role == InputRole::positions) value = positions_under(mask, ids[1]);
    if (role == InputRole::positions && input.shape.value().size() == 1)
      value = element_of(value, 0);
    if (role == InputRole::cache_switch) {
      value = Tensor::of<int64_t>(Shape(input.shape.value_or(Shape{1}).size(), 1),
                                  {is_past_real ? 1 : 0});
    }
    sample[input.name] = convert(value, input.type);
  }
}

std::vector<bool> real_positions(const TensorMap& inputs) {
  const auto* ids = input_with_role(inputs, InputRole::token_ids);
  const auto* mask = input_with_role(inputs, InputRole::attention_mask);
  if (!ids || !mask) return {};
  const int64_t length = ids->second.shape()[1];
  const int64_t width = mask->second.shape()[1];
  if (mask->second.shape()[0] != ids->second.shape()[0] || width < length) return {};
  const std::vector<float> values = to_vector<float>(mask->second);
  std::vector<bool> is_real;
  for (int64_t at = 0; at < std::ssize(values); ++at) {
    if (values[at] != 0 && values[at] != 1) return {};  // it is added to the scores as it is
    if (at % width >= width - length) is_real.push_back(values[at] == 1);
  }
  return is_real;
}

std::vector<std::vector<int64_t>> real_tokens(const TensorMap& inputs) {
  const auto* input = input_with_role(inputs, InputRole::token_ids);
  if (!input) return {};
  const std::vector<int64_t> ids = to_vector<int64_t>(input->second);
  const std::vector<bool> is_real = real_positions(inputs);
  std::vector<std::vector<int64_t>> rows(input->second.shape()[0]);
  for (size_t at = 0; at < ids.size(); ++at) {
    if (is_real.empty() || is_real[at]) rows[at / input->second.shape()[1]].push_back(ids[at]);
  }
  return rows;
}

}  // namespace quantscope::inline samples
