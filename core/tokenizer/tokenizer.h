#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/files.h"

namespace quantscope::tokenizer {

using Ids = std::vector<int64_t>;

/// One or two sentences with the model's special tokens around them.
struct Framed {
  Ids ids;
  Ids types;
  size_t start = 0;  ///< where the first sentence begins
  bool is_cut = false;
};

/// A tokenizer.json of Hugging Face's `tokenizers`, which gives the same ids as that library does.
/// Threads may share it.
class Tokenizer {
 public:
  /// Throws InputError for a malformed file, and for a step that it does not know.
  Tokenizer(const File& file, const std::string& path);
  ~Tokenizer();

  /// Without the special tokens. The text is valid UTF-8.
  Ids encode(std::string_view text) const;
  /// The longer sentence gives way until the whole has no more than `most` tokens.
  Framed frame(Ids first, std::optional<Ids> second, size_t most) const;
  /// The special tokens before a text, such as a language model's start token.
  Ids opening() const;

  /// Valid UTF-8 for people to read. It may differ from the original in case and spacing.
  std::string decode(std::span<const int64_t> ids) const;
  /// Whether it is a control token, such as the end of a text.
  bool is_special(int64_t id) const;
  std::optional<int64_t> id_of(const std::string& token) const;
  /// The length at which the file asks for sentences to be cut, if it does.
  std::optional<size_t> longest() const;
  /// One more than the highest id.
  size_t size() const;

 private:
  struct Parts;
  std::unique_ptr<const Parts> parts_;
};

}  // namespace quantscope::tokenizer
