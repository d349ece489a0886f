#include "core/report/text.h"

#include <array>
#include <cmath>
#include <format>
#include <ranges>

#include "core/base/strings.h"
#include "core/io/text.h"

namespace quantscope::report {
namespace {

std::vector<Character> characters(std::string_view text) {
  std::vector<Character> all;
  for (; !text.empty(); text.remove_prefix(all.back().bytes.size())) {
    all.push_back(first_character(text));
  }
  return all;
}

bool is_control(char32_t code) {
  const bool c0_or_c1 = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool layout = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return c0_or_c1 || layout;
}

/// The bytes of as many leading characters as fit into `width`.
size_t fitting_bytes(const auto& characters, size_t width) {
  size_t bytes = 0;
  for (const Character& character : characters) {
    const size_t needed = display_width(character.bytes);
    if (needed > width) break;
    width -= needed;
    bytes += character.bytes.size();
  }
  return bytes;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const auto& [bytes, code] : characters(text)) {
    if (bytes == "\t" || bytes == "\n" || bytes == "\r") {
      result += ' ';
    } else {
      result += code && !is_control(*code) ? bytes : "\uFFFD";
    }
  }
  return result;
}

size_t display_width(std::string_view text) {
  // The standard library knows Unicode's widths, and shows them in how much padding it adds.
  const size_t field = text.size() + 1;
  const size_t padding = std::formatted_size("{:{}}", text, field) - text.size();
  return field - padding;
}

std::string shortened(std::string_view text, size_t width) {
  if (display_width(text) <= width) return std::string(text);
  if (width == 0) return {};
  // PyTorch's exporter ends nearly every name so.
  if (constexpr std::string_view kUsualEnd = "_output_0"; text.ends_with(kUsualEnd) && width > 1)
    return shortened(text.substr(0, text.size() - kUsualEnd.size()), width - 1) + "…";
  const std::vector<Character> all = characters(text);
  const std::string_view head = text.substr(0, fitting_bytes(all, (width - 1) / 2));
  const size_t head_width = display_width(head);
  const std::string_view tail =
      text.substr(text.size() - fitting_bytes(std::views::reverse(all), width - 1 - head_width));

  // In repeated blocks, names differ only in their first number, so the head moves up to it.
  constexpr std::string_view kDigits = "0123456789";
  constexpr size_t kLeastHeadToMove = 8;
  const size_t number_end = text.find_first_not_of(kDigits, text.find_first_of(kDigits));
  if (head_width < kLeastHeadToMove || number_end <= head.size() ||
      number_end > text.size() - tail.size())
    return std::format("{}…{}", head, tail);
  const std::string_view lead = text.substr(0, number_end);
  const size_t kept = fitting_bytes(characters(lead) | std::views::reverse, head_width - 1);
  return std::format("…{}…{}", lead.substr(number_end - kept), tail);
}

std::vector<std::string> shortened_apart(const std::vector<std::string>& names, size_t width) {
  std::vector<std::string> texts;
  for (const std::string& name : names) texts.push_back(shortened(name, width));
  const std::vector<std::string> plain = texts;
  for (size_t i = 0; i < names.size() && width > 2; ++i) {
    // How far it reads like any name that is shortened as it is.
    std::optional<size_t> alike;
    for (size_t other = 0; texts[i] != names[i] && other < names.size(); ++other) {
      if (names[other] == names[i] || plain[other] != plain[i]) continue;
      const auto same =
          static_cast<size_t>(std::ranges::mismatch(names[i], names[other]).in1 - names[i].begin());
      alike = std::max(same, alike.value_or(0));
    }
    if (!alike) continue;
    const size_t end = std::max(names[i].find_first_of("/. ", *alike + 1),
                                fitting_bytes(characters(names[i]), width - 2));
    const std::string_view lead = std::string_view(names[i]).substr(0, end);
    const size_t kept = fitting_bytes(characters(lead) | std::views::reverse, width - 2);
    texts[i] = std::format("{}{}{}", kept < lead.size() ? "…" : "", lead.substr(lead.size() - kept),
                           lead.size() < names[i].size() ? "…" : "");
  }
  return texts;
}

std::vector<std::string> wrapped(std::string_view text, size_t width) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    if (!lines.empty() && display_width(lines.back()) + 1 + display_width(word) <= width) {
      lines.back().append(" ").append(word);
      continue;
    }
    lines.emplace_back();
    size_t used = 0;
    for (const Character& character : characters(word)) {
      const size_t needed = display_width(character.bytes);
      if (used > 0 && used + needed > width) {
        lines.emplace_back();
        used = 0;
      }
      lines.back() += character.bytes;
      used += needed;
    }
  }
  return lines;
}

std::string block_bar(double share, size_t width) {
  constexpr std::array kEighths = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const size_t eighths = std::lround(share * 8 * static_cast<double>(width));
  std::string bar;
  for (size_t full = 0; full < eighths / 8; ++full) bar += "█";
  return bar + kEighths[eighths % 8];
}

}  // namespace quantscope::report
