#include "core/tokenizer/regex.h"

#include <pcre2.h>

#include <new>
#include <stdexcept>

#include "core/base/error.h"

namespace quantscope::tokenizer {

Regex::Regex(std::string_view pattern) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  if (!code) throw std::invalid_argument("the pattern '" + std::string(pattern) + "'");
  code_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
}

Regex Regex::literal(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (std::string_view("\\^$.|?*+()[]{}").find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return Regex(pattern);
}

std::vector<std::string_view> Regex::matches(std::string_view text) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!data) throw std::bad_alloc();
  std::vector<std::string_view> found;
  // Checking the encoding at every match would take quadratic time.
  uint32_t options = PCRE2_NOTEMPTY;
  for (size_t start = 0; start < text.size(); options |= PCRE2_NO_UTF_CHECK) {
    const int result = pcre2_match(static_cast<const pcre2_code*>(code_.get()),
                                   reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), start,
                                   options, data.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(data.get());
    if (result < 0 || ends[0] < start || ends[1] <= ends[0]) {
      throw InputError("the tokenizer", "one of its patterns fails on this text",
                       "Give the token ids as an .npz file");
    }
    found.push_back(text.substr(ends[0], ends[1] - ends[0]));
    start = ends[1];
  }
  return found;
}

std::string Regex::replace(std::string_view text,
                           const std::function<std::string(std::string_view)>& by) const {
  std::string result;
  size_t copied = 0;
  for (const std::string_view match : matches(text)) {
    const auto start = static_cast<size_t>(match.data() - text.data());
    result.append(text.substr(copied, start - copied)).append(by(match));
    copied = start + match.size();
  }
  return result.append(text.substr(copied));
}

std::string Regex::replace(std::string_view text, std::string_view by) const {
  return replace(text, [by](std::string_view /*match*/) { return std::string(by); });
}

}  // namespace quantscope::tokenizer
