#include "core/graph/transformer/input_roles.h"

#include <algorithm>

#include "core/base/strings.h"

namespace quantscope::inline graph {
namespace {

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(name);
  return std::ranges::any_of(words,
                             [&](auto word) { return lower.find(word) != std::string::npos; });
}

}  // namespace

InputRole role_of_input(std::string_view name, ElementType type, size_t rank) {
  if (name == "use_cache_branch") return InputRole::cache_switch;
  if (name.starts_with("past") && is_float(type) && rank >= 3) return InputRole::cache;
  // Longformer's global_attention_mask marks a few tokens, and not the padding.
  if (rank == 2 && (name == "mask" || mentions(name, {"attention_mask", "input_mask"})) &&
      !mentions(name, {"global"}))
    return InputRole::attention_mask;
  if (type != ElementType::int64 && type != ElementType::int32) return InputRole::data;
  if (mentions(name, {"position"}) && (rank == 1 || rank == 2)) return InputRole::positions;
  if (rank != 2 || mentions(name, {"mask"})) return InputRole::data;
  return mentions(name, {"type", "segment"}) ? InputRole::token_types : InputRole::token_ids;
}

const TensorMap::value_type* input_with_role(const TensorMap& inputs, InputRole role) {
  const TensorMap::value_type* found = nullptr;
  for (const auto& input : inputs) {
    if (role_of_input(input.first, input.second.type(), input.second.rank()) != role) continue;
    if (input.first.starts_with("input")) return &input;
    if (!found) found = &input;
  }
  return found;
}

bool is_cache_output(std::string_view name) { return name.starts_with("present"); }

std::string output_for_cache(std::string_view input) {
  const std::string_view prefix = input.starts_with("past_key_values") ? "past_key_values" : "past";
  return "present" + std::string(input.substr(prefix.size()));
}

bool is_cross_attention_cache(std::string_view name) {
  return mentions(name, {"encoder", "cross"});
}

}  // namespace quantscope::inline graph
