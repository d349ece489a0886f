#include "core/base/strings.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <locale>
#include <numeric>
#include <sstream>
#include <utility>

namespace quantscope::inline base {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string counted(uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string closest_word(std::string_view word, std::span<const std::string> candidates) {
  const std::string from = lower_case(word);
  const auto edits = [&](const std::string& candidate) {
    std::vector<size_t> row(from.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : lower_case(candidate)) {
      size_t diagonal = row[0]++;
      for (size_t i = 1; i < row.size(); ++i) {
        const size_t replaced = std::exchange(diagonal, row[i]) + (from[i - 1] == letter ? 0 : 1);
        row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
      }
    }
    // A word that was cut short is nearer than its edits say.
    return std::pair(!lower_case(candidate).starts_with(from), row.back());
  };
  return candidates.empty() ? "" : *std::ranges::min_element(candidates, {}, edits);
}

std::optional<int64_t> parse_integer(std::string_view text) {
  const std::string digits(trim(text));
  const char* end = digits.data() + digits.size();
  int64_t value = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::optional<double> parse_number(std::string_view text) {
  // Emscripten's standard library has no from_chars for doubles.
  std::istringstream stream{std::string(trim(text))};
  stream.imbue(std::locale::classic());
  double value = 0;
  if (!(stream >> value) || !stream.eof() || !std::isfinite(value)) return std::nullopt;
  return value;
}

}  // namespace quantscope::inline base
