#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"

// What a report says, apart from how it looks: the terminal, Markdown and HTML each draw this.
// Its text is raw, so each of them escapes it in its own way.

namespace quantscope::report::outline {

enum class Tone : uint8_t { plain, good, warning, bad };

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
  double bar = 0;    ///< from 0 to 1; longer means more error
  std::string link;  ///< a relative address, which only HTML follows
};

enum class Content : uint8_t {
  name,    ///< from the user's files, and of any length
  words,   ///< short
  number,  ///< aligned to the right
};

struct Column {
  std::string heading;
  Content content = Content::number;
  bool essential = false;  ///< the others give way, last first, where space is short
  std::vector<Cell> cells;

  bool has_bars() const;
};

/// A finding.
struct Card {
  struct Fact {
    std::string label;
    std::string text;
    bool is_code = false;  ///< to be copied, and so never wrapped
  };

  std::string title;
  std::string tag;
  std::string text;
  std::vector<Fact> facts;
};

/// A table, a list or some cards.
struct Section {
  std::string title;
  std::vector<Column> columns;
  std::vector<std::string> items;
  std::string footnote;
  Tone tone = Tone::plain;
  bool appendix = false;  ///< long and for looking things up; shown only where it can be folded
  bool leads = false;     ///< belongs with the verdict, above the page's workspace
  std::vector<Card> cards;

  size_t rows() const { return columns.empty() ? 0 : columns.front().cells.size(); }
  /// The columns past its last cell get an empty one.
  void add_row(std::vector<Cell> cells) {
    cells.resize(columns.size());
    for (size_t i = 0; i < cells.size(); ++i) columns[i].cells.push_back(std::move(cells[i]));
  }
};

/// How many of the worst to show.
struct Limits {
  size_t layers;
  size_t others;
};

std::vector<Section> sections_of(const Analysis& analysis, const Limits& limits);

/// "int8.onnx (Q/DQ) against float.onnx (float32), 200 samples"
std::string subject_of(const Analysis& analysis);
/// "Degraded"
std::string headline_of(const Analysis& analysis);
Tone tone_of(Status status);

}  // namespace quantscope::report::outline
