#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::tokenizer {

/// A Perl-style pattern over valid UTF-8, with Unicode's classes. Threads may share it.
class Regex {
 public:
  /// Throws std::invalid_argument for a malformed pattern.
  explicit Regex(std::string_view pattern);
  static Regex literal(std::string_view text);

  /// From left to right, without the empty ones.
  std::vector<std::string_view> matches(std::string_view text) const;
  std::string replace(std::string_view text,
                      const std::function<std::string(std::string_view match)>& by) const;
  std::string replace(std::string_view text, std::string_view by) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace quantscope::tokenizer
