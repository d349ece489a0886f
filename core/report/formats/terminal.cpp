#include "core/report/formats/terminal.h"

#include <algorithm>
#include <format>
#include <span>

#include "core/analysis/wording.h"
#include "core/report/outline.h"
#include "core/report/text.h"

namespace quantscope::report {
namespace {

using outline::Cell;
using outline::Column;
using outline::Content;
using outline::Section;
using outline::Tone;

constexpr outline::Limits kLimits = {.layers = 10, .others = 5};
constexpr size_t kNarrowestTerminal = 40;
constexpr size_t kLongestLineOfProse = 100;
constexpr std::string_view kGap = "  ";
constexpr size_t kBarWidth = 8;
/// Names are shortened this far before anything else gives way.
constexpr size_t kReadableName = 28;

// Select Graphic Rendition codes.
constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";

std::string_view colour_of(Tone tone) {
  switch (tone) {
    case Tone::good: return "32";
    case Tone::warning: return "33";
    case Tone::bad: return "31";
    case Tone::plain: break;
  }
  return {};
}

/// A column and the room that it gets.
struct Slot {
  const Column* column;
  size_t text_width;
  bool has_bar;
};

std::vector<Slot> roomy_slots(const Section& table) {
  std::vector<Slot> slots;
  for (const Column& column : table.columns) {
    Slot slot{&column, display_width(column.heading), column.has_bars()};
    for (const Cell& cell : column.cells) {
      slot.text_width = std::max(slot.text_width, display_width(printable(cell.text)));
    }
    slots.push_back(slot);
  }
  return slots;
}

size_t width_of(std::span<const Slot> slots) {
  size_t width = 0;
  for (const Slot& slot : slots) {
    width += kGap.size() + slot.text_width + (slot.has_bar ? 1 + kBarWidth : 0);
  }
  return width;
}

/// Narrows the widest text columns until all fit, but none below `floor`.
std::vector<Slot> squeezed(std::vector<Slot> slots, size_t width, size_t floor) {
  const auto give = [](const Slot& slot) {
    return slot.column->content == Content::number ? 0 : slot.text_width;
  };
  while (width_of(slots) > width) {
    Slot& widest = *std::ranges::max_element(slots, {}, give);
    if (give(widest) <= floor) break;
    --widest.text_width;
  }
  return slots;
}

/// Gives up minor columns first, then bars, and only then readable names.
std::vector<Slot> fitted_slots(const Section& table, size_t width) {
  std::vector<Slot> slots = roomy_slots(table);
  for (size_t i = slots.size(); i-- > 0;) {
    if (width_of(squeezed(slots, width, kReadableName)) <= width) break;
    if (!slots[i].column->essential) slots.erase(slots.begin() + static_cast<ptrdiff_t>(i));
  }
  for (size_t i = slots.size(); i-- > 0;) {
    if (width_of(squeezed(slots, width, kReadableName)) > width) slots[i].has_bar = false;
  }
  return squeezed(slots, width, 1);
}

class Screen {
 public:
  explicit Screen(const TerminalStyle& style)
      : width_(std::max(style.columns, kNarrowestTerminal)), colour_(style.colour) {}

  void verdict(const Analysis& analysis) {
    const Status status = analysis.verdict.status;
    const std::string headline = outline::headline_of(analysis);
    line(styled(styled(headline, colour_of(outline::tone_of(status))), kBold));
    const std::vector<std::string> lines = lines_of(analysis.verdict);
    paragraph(lines.front(), kGap, kBold);
    for (const std::string& each : std::span(lines).subspan(1)) paragraph(each, kGap);
    paragraph(outline::subject_of(analysis), kGap, kDim);
  }

  void section(const Section& section) {
    if (!text_.empty()) line("");
    line(styled(styled(printable(section.title), colour_of(section.tone)), kBold));
    if (section.rows() > 0) table(section);
    for (const std::string& item : section.items) paragraph(item, "  - ");
    for (const outline::Card& each : section.cards) card(each);
    paragraph(section.footnote, kGap, kDim);
  }

  const std::string& text() const { return text_; }

 private:
  std::string styled(const std::string& text, std::string_view code) const {
    if (!colour_ || code.empty() || text.empty()) return text;
    return "\x1b[" + std::string(code) + "m" + text + "\x1b[0m";
  }

  void line(std::string_view text) {
    text_.append(text.substr(0, text.find_last_not_of(' ') + 1)).append("\n");
  }

  /// `lead` opens the first line, and the others are indented as far.
  void paragraph(std::string_view text, std::string_view lead, std::string_view code = {}) {
    const size_t width = std::min(width_, kLongestLineOfProse) - lead.size();
    std::string indent(lead);
    for (const std::string& part : wrapped(printable(text), width)) {
      line(indent + styled(part, code));
      indent.assign(lead.size(), ' ');
    }
  }

  void card(const outline::Card& card) {
    constexpr size_t kLongestCode = 600;
    line(std::string(kGap) + styled(printable(card.title), kBold) +
         (card.tag.empty() ? "" : " " + styled("(" + printable(card.tag) + ")", kDim)));
    paragraph(card.text, "    ");
    size_t longest_label = 6;
    for (const auto& fact : card.facts) longest_label = std::max(longest_label, fact.label.size());
    for (const auto& [label, text, is_code] : card.facts) {
      const std::string lead = std::format("    {:{}}", label + ":", longest_label + 2);
      if (!is_code) {
        paragraph(text, lead);
      } else {
        line(lead + (text.size() > kLongestCode ? "too long to show here; see --json or the report"
                                                : printable(text)));
      }
    }
  }

  std::string drawn(const Cell& cell, const Slot& slot, std::string_view code) const {
    const std::string text = shortened(printable(cell.text), slot.text_width);
    const std::string padding(slot.text_width - display_width(text), ' ');
    std::string result(kGap);
    result += slot.column->content == Content::number ? padding + styled(text, code)
                                                      : styled(text, code) + padding;
    if (slot.has_bar) {
      const std::string bar = block_bar(cell.bar, kBarWidth);
      result += " " + styled(bar, code.empty() ? kDim : code);
      result.append(kBarWidth - display_width(bar), ' ');
    }
    return result;
  }

  void table(const Section& table) {
    const std::vector<Slot> slots = fitted_slots(table, width_);
    std::string headings;
    for (const Slot& slot : slots) headings += drawn({slot.column->heading}, slot, kDim);
    line(headings);
    std::vector<std::string> rows(table.rows());
    for (const Slot& slot : slots) {
      std::vector<std::string> texts;
      for (const Cell& cell : slot.column->cells) texts.push_back(printable(cell.text));
      texts = shortened_apart(texts, slot.text_width);
      for (size_t row = 0; row < rows.size(); ++row) {
        Cell cell = slot.column->cells[row];
        cell.text = texts[row];
        rows[row] += drawn(cell, slot, colour_of(cell.tone));
      }
    }
    for (const std::string& row : rows) line(row);
  }

  size_t width_;
  bool colour_;
  std::string text_;
};

}  // namespace

std::string terminal_report(const Analysis& analysis, const TerminalStyle& style) {
  Screen screen(style);
  screen.verdict(analysis);
  for (const Section& section : outline::sections_of(analysis, kLimits)) {
    if (!section.appendix) screen.section(section);
  }
  return screen.text();
}

std::string terminal_report(std::span<const Section> sections, const TerminalStyle& style) {
  Screen screen(style);
  for (const Section& section : sections) screen.section(section);
  return screen.text();
}

}  // namespace quantscope::report
