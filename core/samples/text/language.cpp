#include "core/samples/text/language.h"

#include <format>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::inline samples {
namespace {

/// Embedding tables are padded to a round size, and tokenizers have a few tokens in reserve.
constexpr int64_t kMostSpareTokens = 1024;

void load_tokenizer(const Files& files, const InputSpec& ids, std::string path,
                    Language& language) {
  if (path.empty()) path = file_beside(files, ids.model, "tokenizer.json").value_or("");
  if (files.kind(path) == PathKind::folder && !path.empty())
    path = join_path(path, "tokenizer.json");
  if (path.empty()) {
    throw InputError(ids.model, "there is no tokenizer.json beside it, so it cannot be given text",
                     "Name one with --tokenizer");
  }
  auto loaded = std::make_unique<tokenizer::Tokenizer>(*files.open(path), path);
  const auto size = static_cast<int64_t>(loaded->size());
  if (ids.index_limit && std::abs(*ids.index_limit - size) > kMostSpareTokens) {
    throw InputError(path,
                     std::format("it does not fit the model: it has {} tokens, and the model {}",
                                 size, *ids.index_limit),
                     "Name the model's own tokenizer.json with --tokenizer");
  }
  language.tokenizer = std::move(loaded);
  language.tokenizer_path = std::move(path);
}

}  // namespace

std::string Language::text_of(std::span<const int64_t> ids) const {
  return tokenizer ? std::string(trim(tokenizer->decode(ids))) : tensor::describe(ids);
}

std::string Language::name_of_token(int64_t id) const {
  if (!tokenizer) return std::format("token {}", id);
  std::string text;
  const std::string decoded = tokenizer->decode({&id, 1});
  for (const char letter : trim(decoded).empty() ? decoded : std::string(trim(decoded)))
    text += letter == '\n' ? std::string("\\n") : std::string(1, letter);
  return "'" + text + "'";
}

std::string Language::name_of_class(int64_t id) const {
  return id >= 0 && id < std::ssize(config.class_names) ? config.class_names[id]
                                                        : std::format("class {}", id);
}

std::shared_ptr<const Language> open_language(const Files& files, const InputSpec& ids,
                                              const std::string& path, bool needs_tokenizer) {
  auto language = std::make_shared<Language>();
  try {
    language->config = read_model_config(files, ids.model);
    load_tokenizer(files, ids, path, *language);
  } catch (const InputError&) {
    if (needs_tokenizer || !path.empty()) throw;
  }
  return language;
}

}  // namespace quantscope::inline samples
