#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/samples/model_config.h"
#include "core/samples/samples.h"
#include "core/tokenizer/tokenizer.h"

namespace quantscope::inline samples {

/// What is known of a model that takes token ids, from the files beside it.
struct Language {
  ModelConfig config;
  std::unique_ptr<const tokenizer::Tokenizer> tokenizer;  ///< null if the ids came as numbers
  std::string tokenizer_path;

  /// Without a tokenizer, the numbers.
  std::string text_of(std::span<const int64_t> ids) const;
  /// One token in quotes, or its number.
  std::string name_of_token(int64_t id) const;
  std::string name_of_class(int64_t id) const;
};

/// For the model of that input. `path` is that of --tokenizer. If the tokenizer is needed or named,
/// it throws InputError unless there is one that fits the model. Otherwise what cannot be read is
/// left out, as it would only make reports easier to read.
std::shared_ptr<const Language> open_language(const Files& files, const InputSpec& ids,
                                              const std::string& path, bool needs_tokenizer);

}  // namespace quantscope::inline samples
