#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.h"
#include "core/samples/remarks.h"

namespace quantscope::inline samples {

/// One row of a file of texts.
struct TextRecord {
  size_t line = 0;
  std::string text;
  std::optional<std::string> second;  ///< of a pair of sentences
  std::vector<std::string> words;     ///< if the text came split into them
  std::vector<std::string> labels;    ///< none, one for the text, or one for each word
};

/// Whether a txt, tsv, csv or jsonl file is the data itself, and not a list of other files.
bool holds_text(const Files& files, const std::string& path);

/// The lines of a txt file, or the rows of a tsv, csv or jsonl file. Never empty. Throws InputError
/// if the file is malformed, or if it is not clear which columns to take. With `wants_labels`, a
/// table whose labels are not found gets a warning.
std::vector<TextRecord> read_text_records(const Files& files, const std::string& path,
                                          bool wants_labels, Remarks& remarks);

}  // namespace quantscope::inline samples
