#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/run/runner.h"
#include "core/samples/model_config.h"
#include "core/samples/samples.h"

namespace quantscope::inline run {

/// Runs a language model or a speech model's decoder as it is deployed: a token at a time, on its
/// own cache. One without a cache runs all its tokens again. Threads may share it.
class TokenDecoder {
 public:
  /// The model and the config must outlive it.
  TokenDecoder(const Model& model, std::string logits, const ModelConfig& config,
               const RunOptions& options, const Runtime& runtime);

  /// Whether it takes any number of tokens, and needs no more than so many other inputs.
  static bool can_run(const Model& model, size_t other_inputs = 0);
  bool has_cache() const { return !caches_.empty(); }

  /// One text in the making.
  class Sequence {
   public:
    /// `context` has the inputs that stay the same, such as an encoder's states.
    explicit Sequence(const TokenDecoder& decoder, TensorMap context = {})
        : decoder_(decoder), inputs_(std::move(context)) {}

    /// Appends the tokens, and returns the logits of the one that follows. Throws InputError.
    std::vector<float> feed(std::span<const int64_t> tokens);

   private:
    const TokenDecoder& decoder_;
    TensorMap inputs_;  ///< with the caches
    std::vector<int64_t> tokens_;
  };

 private:
  const Model& model_;
  std::string logits_;
  const ModelConfig& config_;
  std::vector<InputSpec> inputs_;
  std::vector<std::string> caches_;  ///< the inputs that an output renews
  std::unique_ptr<Runner> runner_;
};

/// The place of the greatest value.
int64_t top_token(std::span<const float> logits);

}  // namespace quantscope::inline run
