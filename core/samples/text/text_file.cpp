// Columns go by their names, as Hugging Face's data sets have them. Without such names, a column
// whose cells have several words is text, and one of whole numbers or of few words is the label.

#include "core/samples/text/text_file.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <format>
#include <set>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/operators.h"
#include "core/io/limits.h"
#include "core/io/text.h"
#include "core/samples/data_file.h"
#include "core/samples/text/text_table.h"
#include "core/tokenizer/unicode.h"

namespace quantscope::inline samples {
namespace {

bool names_a_text(std::string_view heading) {
  return is_one_of(lower_case(heading),
                   {"text", "sentence", "sentence1", "sentence2", "text1", "text2", "text_a",
                    "text_b", "text_pair", "question", "question1", "question2", "context", "query",
                    "passage", "premise", "hypothesis", "content", "review"});
}

bool names_a_label(std::string_view heading) {
  return is_one_of(lower_case(heading),
                   {"label", "labels", "class", "category", "sentiment", "target", "gold_label",
                    "is_duplicate", "ner_tags", "tags"});
}

bool is_known_heading(std::string_view cell) { return names_a_text(cell) || names_a_label(cell); }

struct Columns {
  std::vector<size_t> texts;
  std::optional<size_t> label;
};

/// Of some rows from all over the table.
std::vector<std::string> cells_in(std::span<const TableRow> rows, size_t column) {
  constexpr size_t kRowsToLookAt = 200;
  std::vector<std::string> cells;
  for (const size_t row : spread_indices(rows.size(), kRowsToLookAt))
    cells.push_back(rows[row].cells[column]);
  return cells;
}

bool is_mostly_prose(const std::vector<std::string>& cells) {
  const auto is_prose = [](const std::string& cell) {
    return !parse_number(cell) && tokenizer::words_of(cell).size() > 1;
  };
  return 2 * std::ranges::count_if(cells, is_prose) > std::ssize(cells);
}

/// A running number or an id has no value twice.
bool has_repeats(const std::vector<std::string>& cells) {
  return std::set(cells.begin(), cells.end()).size() < cells.size() && !cells[0].empty();
}

bool starts_with_a_header(const std::vector<TableRow>& rows) {
  const std::vector<std::string>& first = rows[0].cells;
  const bool has_sentence = has_a_sentence(rows[0]);
  for (size_t column = 0; column < first.size(); ++column) {
    const std::vector<std::string> below = cells_in(std::span(rows).subspan(1), column);
    const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
    const bool ends_like_a_heading =
        !has_sentence && names_a_text(first[column].substr(first[column].find_last_of(" _") + 1));
    if (ends_like_a_heading || is_known_heading(first[column]) ||
        (!has_sentence && !below.empty() && std::ranges::all_of(below, is_number) &&
         !is_number(first[column])))
      return true;
  }
  return false;
}

/// `header` is empty if there is none.
Columns choose_columns(const std::vector<std::string>& header, std::span<const TableRow> rows,
                       const std::string& path) {
  Columns named;
  Columns guessed;
  const size_t width = rows[0].cells.size();
  for (size_t column = 0; column < width; ++column) {
    const std::string heading = header.empty() ? "" : header[column];
    const std::vector<std::string> cells = cells_in(rows, column);
    if (names_a_text(heading)) named.texts.push_back(column);
    if (names_a_label(heading)) {
      named.label = column;
    } else if (width == 1 || is_mostly_prose(cells)) {
      guessed.texts.push_back(column);
    } else if (header.empty() && (has_repeats(cells) || width == 2) && !cells[0].empty()) {
      guessed.label = column;
    }
  }
  if (named.texts.empty()) named.texts = guessed.texts;
  if (header.empty()) named.label = guessed.label;
  if (named.texts.empty() || named.texts.size() > 2) {
    throw InputError(path, "it is not clear which of its columns are the text",
                     "Add a header that calls them text, or sentence1 and sentence2, and label");
  }
  return named;
}

/// As Excel saves "Unicode Text".
bool has_tabs_throughout(std::string_view text) {
  return std::ranges::all_of(split(text, '\n'), [](std::string_view line) {
    return trim(line).empty() || trim(line).find('\t') != std::string_view::npos;
  });
}

std::vector<TextRecord> records_of_table(std::string_view text, const std::string& path,
                                         bool wants_labels, Remarks& remarks) {
  std::vector<TableRow> rows = read_text_table(text, path, is_known_heading, remarks);
  std::vector<std::string> header;
  if (!rows.empty() && starts_with_a_header(rows)) {
    header = std::move(rows[0].cells);
    rows.erase(rows.begin());
  }
  if (rows.empty()) return {};
  const Columns columns = choose_columns(header, rows, path);
  if (wants_labels && !columns.label && header.size() > columns.texts.size()) {
    remarks.warnings.push_back(
        std::format("{} has no column called 'label', so there is no accuracy. Its columns are {}.",
                    file_name(path), first_few(header)));
  }
  std::vector<TextRecord> records;
  for (const TableRow& row : rows) {
    TextRecord& record = records.emplace_back(row.line, row.cells[columns.texts[0]]);
    if (columns.texts.size() > 1) record.second = row.cells[columns.texts[1]];
    if (columns.label) record.labels = {row.cells[*columns.label]};
  }
  return records;
}

TextRecord record_of_json(std::string_view line, const std::string& subject) {
  using Json = nlohmann::ordered_json;
  const Json row = Json::parse(limited_json(line, subject), nullptr, /*allow_exceptions=*/false);
  if (row.is_string()) return {.text = row.get<std::string>()};
  const auto texts_in = [](const Json& value) {
    std::vector<std::string> texts;
    for (const Json& each : value)
      texts.push_back(each.is_string() ? each.get<std::string>() : each.dump());
    return texts;
  };
  TextRecord record;
  std::vector<std::string> sentences;
  for (auto member = row.begin(); row.is_object() && member != row.end(); ++member) {
    if (names_a_text(member.key()) && member->is_string()) sentences.push_back(*member);
    if (names_a_label(member.key())) record.labels = texts_in(*member);
    if (is_one_of(member.key(), {"tokens", "words"})) record.words = texts_in(*member);
  }
  if (!record.words.empty()) sentences = {join(record.words, " ")};
  if (sentences.empty() || sentences.size() > 2) {
    throw InputError(
        subject, row.is_discarded() ? "it is not JSON" : "it is not clear which member is the text",
        "Write an object on each line, with text, or sentence1 and sentence2, or tokens");
  }
  record.text = sentences[0];
  if (sentences.size() > 1) record.second = sentences[1];
  return record;
}

}  // namespace

bool holds_text(const Files& files, const std::string& path) {
  constexpr size_t kBytesToLookAt = 4096;
  if (extension(path) == ".jsonl") return true;
  if (!is_one_of(extension(path), {".txt", ".tsv", ".csv"})) return false;
  std::string start = read_text_start(*files.open(path), kBytesToLookAt);
  std::ranges::replace_if(
      start,
      [](char letter) {
        return std::string_view("\t,;\"'\r").find(letter) != std::string_view::npos;
      },
      ' ');
  size_t lines = 0;
  size_t naming_files = 0;
  for (const std::string_view line : split(start, '\n')) {
    if (trim(line).empty() || line.starts_with('#')) continue;
    ++lines;
    naming_files += std::ranges::any_of(split(line, ' '), names_data) ? 1 : 0;
  }
  // A list may have a header, and a text may mention a file.
  return naming_files == 0 || 2 * naming_files < lines;
}

std::vector<TextRecord> read_text_records(const Files& files, const std::string& path,
                                          bool wants_labels, Remarks& remarks) {
  const std::string text = read_text(*files.open(path), path);
  const std::string type = extension(path);
  std::vector<TextRecord> records;
  if (type == ".tsv" || type == ".csv" || (type == ".txt" && has_tabs_throughout(text))) {
    records = records_of_table(text, path, wants_labels, remarks);
  } else {
    size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
      ++number;
      if (trim(line).empty()) continue;
      records.push_back(type == ".jsonl"
                            ? record_of_json(line, std::format("{}, line {}", path, number))
                            : TextRecord{.text = std::string(trim(line))});
      records.back().line = number;
    }
  }
  if (records.empty()) throw InputError(path, "it holds no text", "Give a sentence on each line");
  return records;
}

}  // namespace quantscope::inline samples
