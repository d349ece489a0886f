// SentencePiece stores its normalization as a double-array trie of UTF-8 keys, after a 32-bit size,
// followed by the replacements as C strings. A leaf's value is the offset of its replacement.

#include <cstring>
#include <optional>
#include <stdexcept>

#include "core/io/text.h"
#include "core/tokenizer/steps.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::tokenizer {
namespace {

class ReplacementTable {
 public:
  explicit ReplacementTable(std::string_view table) {
    uint32_t size = 0;
    if (table.size() >= sizeof size) std::memcpy(&size, table.data(), sizeof size);
    if (size < sizeof size || size > table.size() - sizeof size)
      throw std::invalid_argument("a damaged Precompiled normalizer");
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), table.data() + sizeof size, units_.size() * sizeof size);
    replacements_ = table.substr(sizeof size + size);
  }

  /// For the shortest key that starts the text, which is the one that Hugging Face takes.
  std::optional<std::string> find(std::string_view text) const {
    size_t node = offset_of(unit(0));
    for (const char letter : text) {
      const auto byte = static_cast<uint8_t>(letter);
      const uint32_t child = unit(node ^= byte);
      if (byte == 0 || (child & kLabel) != byte) break;
      node ^= offset_of(child);
      const size_t start = unit(node) & kValue;
      if ((child & kHasLeaf) != 0 && start < replacements_.size())
        return replacements_.substr(start, replacements_.find('\0', start) - start);
    }
    return std::nullopt;
  }

 private:
  static constexpr uint32_t kValue = 0x7FFFFFFF;
  static constexpr uint32_t kLabel = 0x800000FF;
  static constexpr uint32_t kHasLeaf = 0x100;

  static size_t offset_of(uint32_t unit) { return size_t{unit >> 10} << ((unit & 0x200) >> 6); }
  uint32_t unit(size_t node) const { return node < units_.size() ? units_[node] : 0; }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace

Normalizer precompiled_normalizer(std::string_view table) {
  return [replacements = ReplacementTable(table),
          grapheme = Regex(R"(\X)")](std::string_view text) {
    std::string result = grapheme.replace(text, [&](std::string_view cluster) {
      constexpr size_t kLongestWholeCluster = 5;
      if (auto whole = replacements.find(cluster); whole && cluster.size() <= kLongestWholeCluster)
        return std::move(*whole);
      std::string replaced;
      for (const std::string_view character : characters_of(cluster))
        replaced += replacements.find(character).value_or(std::string(character));
      return replaced;
    });
    // The steps that follow rely on it, and only a damaged table can break it.
    return is_utf8(result) ? result : std::string(text);
  };
}

}  // namespace quantscope::tokenizer
