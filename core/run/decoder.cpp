#include "core/run/decoder.h"

#include <algorithm>
#include <format>

#include "core/run/failures.h"
#include "core/run/model_inputs.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::inline run {

TokenDecoder::TokenDecoder(const Model& model, std::string logits, const ModelConfig& config,
                           const RunOptions& options, const Runtime& runtime)
    : model_(model), logits_(std::move(logits)), config_(config), inputs_(inputs_of(model)) {
  std::vector<std::string> wanted = {logits_};
  for (const InputSpec& input : inputs_) {
    if (input.role() != InputRole::cache) continue;
    caches_.push_back(input.name);
    wanted.push_back(output_for_cache(input.name));
  }
  runner_ = std::make_unique<Runner>(runtime, model, wanted, options);
}

bool TokenDecoder::can_run(const Model& model, size_t other_inputs) {
  const std::vector<InputSpec> inputs = inputs_of(model);
  const auto grows = [&](const InputSpec& input) {
    return input.role() != InputRole::cache ||
           (std::ranges::count(model.graph.outputs, output_for_cache(input.name)) > 0 &&
            (input.shape.value().size() == 3 || input.shape.value().rbegin()[1] == kDynamic));
  };
  const InputSpec* ids = token_input(inputs);
  return ids && ids->shape.value()[0] <= 1 && ids->shape.value()[1] == kDynamic &&
         std::ranges::all_of(inputs, grows) &&
         inputs.size() == 1 + other_inputs + std::ranges::count_if(inputs, follows_tokens);
}

std::vector<float> TokenDecoder::Sequence::feed(std::span<const int64_t> tokens) {
  const bool is_first = tokens_.empty();
  tokens_.insert(tokens_.end(), tokens.begin(), tokens.end());
  const std::vector<int64_t> fed =
      decoder_.has_cache() ? std::vector(tokens.begin(), tokens.end()) : tokens_;
  const InputSpec& ids = *token_input(decoder_.inputs_);
  TensorMap inputs = inputs_;
  inputs[ids.name] = convert(Tensor::of({1, std::ssize(fed)}, fed), ids.type);
  complete_token_inputs(decoder_.inputs_, decoder_.config_, inputs);
  return blaming(decoder_.model_, std::format("with {} tokens", tokens_.size()), [&] {
    Runner::Pass pass(*decoder_.runner_, inputs);
    for (const std::string& cache : decoder_.caches_) {
      if (is_first || !is_cross_attention_cache(cache))
        inputs_[cache] = pass.get(output_for_cache(cache));
    }
    const Tensor logits = convert(pass.get(decoder_.logits_), ElementType::float32);
    const std::span<const float> last = logits.values<float>().last(logits.shape().back());
    return std::vector(last.begin(), last.end());
  });
}

int64_t top_token(std::span<const float> logits) {
  return std::ranges::max_element(logits) - logits.begin();
}

}  // namespace quantscope::inline run
