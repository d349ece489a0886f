#include "core/report/formats/markdown.h"

#include <string_view>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/outline.h"
#include "core/report/text.h"

namespace quantscope::report {
namespace {

using outline::Column;
using outline::Section;

constexpr outline::Limits kMarkdownLimits = {.layers = 15, .others = 10};
constexpr size_t kMarkdownBarWidth = 6;

bool ends_in_a_word(std::string_view text) {
  if (text.empty()) return false;
  const char last = lower_case(text.substr(text.size() - 1)).front();
  return (last >= 'a' && last <= 'z') || (last >= '0' && last <= '9');
}

/// Whether `letter` would start markup or a link between `before` and `after`. Escaping no more
/// than that keeps names readable in the source too.
bool is_markup(std::string_view before, char letter, std::string_view after) {
  const bool after_digits = before.find_first_not_of("0123456789") == std::string_view::npos;
  const bool numbers_an_item = after_digits && (after.empty() || after.starts_with(' '));
  switch (letter) {
    case '_': return !ends_in_a_word(before) || !ends_in_a_word(after.substr(0, 1));
    case '-':
    case '+': return before.empty() && !ends_in_a_word(after.substr(0, 1));
    case ':': return after.starts_with("//");
    case '.': return numbers_an_item || before.ends_with("www");
    case ')': return numbers_an_item;
    default: return std::string_view("\\`*[]|~#$@").find(letter) != std::string_view::npos;
  }
}

std::string markdown_table(const Section& section) {
  std::vector<std::string> lines(2 + section.rows(), "|");
  for (const Column& column : section.columns) {
    lines[0] += " " + markdown_text(column.heading) + " |";
    lines[1] += column.content == outline::Content::number ? " --: |" : " :-- |";
    for (size_t row = 0; row < section.rows(); ++row) {
      lines[2 + row] += " " + markdown_text(column.cells[row].text) + " |";
    }
    if (!column.has_bars()) continue;
    // Bars get a column of their own, so that they start in line.
    lines[0] += " |";
    lines[1] += " :-- |";
    for (size_t row = 0; row < section.rows(); ++row) {
      lines[2 + row] += " " + block_bar(column.cells[row].bar, kMarkdownBarWidth) + " |";
    }
  }
  return join(lines, "\n") + "\n";
}

/// Not every renderer shields markup in a code span, so text that has any is escaped instead.
std::string code(std::string_view raw) {
  const std::string text = printable(raw);
  return text.find_first_of("`<>&|#") == std::string::npos ? "`" + text + "`" : markdown_text(text);
}

std::string markdown_cards(const Section& section) {
  std::vector<std::string> parts;
  for (const outline::Card& card : section.cards) {
    std::string& text = parts.emplace_back(
        "### " + markdown_text(card.title + (card.tag.empty() ? "" : " (" + card.tag + ")")) +
        "\n\n" + markdown_text(card.text) + "\n\n");
    for (const auto& fact : card.facts) {
      text += "- **" + fact.label + ":** " +
              (fact.is_code ? code(fact.text) : markdown_text(fact.text)) + "\n";
    }
  }
  return join(parts, "\n");
}

std::string heading(std::string_view subject) {
  return "# Quantscope: " + markdown_text(subject) + "\n";
}

std::string blocks(std::span<const Section> sections) {
  std::string text;
  for (const Section& section : sections) {
    if (section.appendix) continue;
    text += "\n## " + markdown_text(section.title) + "\n\n";
    if (section.rows() > 0) text += markdown_table(section);
    for (const std::string& item : section.items) text += "- " + markdown_text(item) + "\n";
    text += markdown_cards(section);
    if (!section.footnote.empty()) text += "\n" + markdown_text(section.footnote) + "\n";
  }
  return text;
}

}  // namespace

std::string markdown_text(std::string_view raw) {
  const std::string clean = printable(raw);
  const std::string_view text = trim(clean);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    switch (text[i]) {
      case '<': result += "&lt;"; break;
      case '>': result += "&gt;"; break;
      case '&': result += "&amp;"; break;
      default:
        if (is_markup(text.substr(0, i), text[i], text.substr(i + 1))) result += '\\';
        result += text[i];
    }
  }
  return result;
}

std::string markdown_report(const Analysis& analysis) {
  std::vector<std::string> lines = lines_of(analysis.verdict);
  for (std::string& line : lines) line = markdown_text(line);
  return heading(outline::subject_of(analysis)) + "\n**" + outline::headline_of(analysis) + ".** " +
         join(lines, "\n\n") + "\n" + blocks(outline::sections_of(analysis, kMarkdownLimits));
}

std::string markdown_report(std::string_view subject, std::span<const Section> sections) {
  return heading(subject) + blocks(sections);
}

}  // namespace quantscope::report
