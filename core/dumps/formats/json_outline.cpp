#include "core/dumps/formats/json_outline.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace quantscope::dumps {
namespace {

class Outliner {
 public:
  Outliner(const File& file, std::span<const std::string_view> bulky_keys)
      : file_(file), bulky_keys_(bulky_keys) {}

  JsonOutline run() {
    while (!ahead().empty()) {
      const char c = ahead().front();
      ++offset_;
      if (c != '"') {
        add_symbol(c);
      } else if (!add_string()) {
        break;
      }
    }
    if (closers_.empty()) return {std::move(text_)};
    return {text_.substr(0, sound_size_) + sound_closers_, true};
  }

 private:
  /// Empty only at the file's end.
  std::string_view ahead() {
    constexpr size_t kChunk = 1 << 20;
    if (offset_ >= chunk_offset_ + chunk_.size()) {
      chunk_ = read_some(file_, offset_, kChunk);
      chunk_offset_ = offset_;
    }
    return std::string_view(chunk_).substr(offset_ - chunk_offset_);
  }

  void add_symbol(char c) {
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\0') return;
    text_ += c;
    if (c == '{' || c == '[') closers_.insert(0, 1, c == '{' ? '}' : ']');
    if (closers_.starts_with(c)) closers_.erase(0, 1);
  }

  /// From after its opening quote. False if the file ends in it.
  bool add_string() {
    const bool bulky = std::ranges::any_of(bulky_keys_, [&](std::string_view key) {
      return text_.ends_with('"' + std::string(key) + "\":");
    });
    const uint64_t start = offset_;
    std::string content;
    const std::optional<bool> has_escapes = pass_string(bulky ? nullptr : &content);
    if (!has_escapes) return false;
    if (bulky) {
      text_ += '[' + std::to_string(start) + ',' + std::to_string(offset_ - 1 - start) +
               (*has_escapes ? ",true]" : ",false]");
      sound_size_ = text_.size();
      sound_closers_ = closers_;
    } else {
      text_ += '"' + content;
    }
    return true;
  }

  /// Through its closing quote. Returns whether it had escapes, or nothing if the file ends first.
  std::optional<bool> pass_string(std::string* content) {
    bool has_escapes = false;
    for (bool escaped = false; !ahead().empty();) {
      // Two searches for one character each are far faster than one for either.
      std::string_view part = ahead().substr(0, escaped ? 1 : (has_escapes ? 64 : 1 << 16));
      for (const char stop : {'"', '\\'}) {
        part = part.substr(0, std::min(part.find(stop), part.size() - 1) + 1);
      }
      if (content) *content += part;
      offset_ += part.size();
      if (!escaped && part.back() == '"') return has_escapes;
      escaped = !escaped && part.back() == '\\';
      has_escapes = has_escapes || escaped;
    }
    return std::nullopt;
  }

  const File& file_;
  std::span<const std::string_view> bulky_keys_;
  uint64_t offset_ = 0;
  uint64_t chunk_offset_ = 0;
  std::string chunk_;

  std::string text_;
  std::string closers_;  ///< innermost first
  size_t sound_size_ = 0;
  std::string sound_closers_;
};

}  // namespace

JsonOutline outline_json(const File& file, std::span<const std::string_view> bulky_keys) {
  return Outliner(file, bulky_keys).run();
}

}  // namespace quantscope::dumps
