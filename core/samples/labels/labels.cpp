#include "core/samples/labels/labels.h"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/samples/data_file.h"
#include "core/samples/labels/class_folders.h"
#include "core/samples/labels/label_file.h"

namespace quantscope::inline samples {
namespace {

using Classes = std::vector<std::vector<int64_t>>;

/// How many of their last folders two paths share.
ptrdiff_t shared_folders(std::string_view a, std::string_view b) {
  const std::vector<std::string_view> left = split(parent_folder(a), '/');
  const std::vector<std::string_view> right = split(parent_folder(b), '/');
  return std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).first -
         left.rbegin();
}

/// Finds labels by file name, with or without the extension. Folders only settle ties, so that
/// labels still fit after the data has moved.
class LabelIndex {
 public:
  LabelIndex(std::vector<Label> labels, std::string path) : path_(std::move(path)) {
    for (Label& label : labels) {
      std::ranges::replace(label.file, '\\', '/');
      std::string name(file_name(label.file));
      by_name_[std::move(name)].push_back(std::move(label));
    }
  }

  int64_t class_of(const std::string& file) {
    const Label& label = find(file);
    const std::string& owner = owners_.emplace(label.line, file).first->second;
    if (owner != file) {
      throw InputError(path_ + ", line " + std::to_string(label.line),
                       "fits both " + owner + " and " + file, "Give each a line, with its folder");
    }
    return label.class_index;
  }

 private:
  const Label& find(const std::string& file) const {
    auto named = by_name_.find(file_name(file));
    if (named == by_name_.end()) named = by_name_.find(file_stem(file));
    if (named == by_name_.end()) {
      throw InputError(
          path_,
          std::format("has no line for {}; its names are like '{}'", file_name(file),
                      by_name_.begin()->first),
          "Add one, or take that sample out of the data" + hint_on_encoding(file_name(file)));
    }
    const auto closeness = [&](const Label& label) { return shared_folders(label.file, file); };
    const Label& best = *std::ranges::max_element(named->second, {}, closeness);
    for (const Label& other : named->second) {
      if (other.class_index == best.class_index || closeness(other) < closeness(best)) continue;
      throw InputError(path_,
                       "lines " + std::to_string(best.line) + " and " + std::to_string(other.line) +
                           " give different classes for " + file,
                       "Keep one of them");
    }
    return best;
  }

  std::string path_;
  std::map<std::string, std::vector<Label>, std::less<>> by_name_;
  std::map<size_t, std::string> owners_;  ///< by line, the file that it labels
};

template <typename Index>
Classes by_name(Index& index, const Source& source, std::span<const size_t> used) {
  Classes classes;
  for (const size_t sample : used) {
    classes.emplace_back();
    for (const std::string& row : source.rows(sample))
      classes.back().push_back(index.class_of(row));
  }
  return classes;
}

/// Only the count can show that such labels belong to the data, so it must match: that of all the
/// data, or that of the first samples if those are in use.
Classes by_position(const std::vector<Label>& labels, const std::string& path, const Source& source,
                    std::span<const size_t> used) {
  std::vector<size_t> starts = {0};
  for (size_t sample = 0; sample < source.size(); ++sample) {
    starts.push_back(starts.back() + source.rows(sample).size());
  }
  const size_t batch = starts[1];  // the data may end with less than one, which is left out
  const bool fits_all = labels.size() >= starts.back() && labels.size() < starts.back() + batch;
  const bool fits_first = used.back() + 1 == used.size() && labels.size() == starts[used.size()];
  if (!fits_all && !fits_first) {
    throw InputError(path,
                     "has " + counted(labels.size(), "label") + ", but the data needs " +
                         std::to_string(starts.back()),
                     "Give one class for each, in order, or write lines of `file class`");
  }
  Classes classes;
  for (const size_t sample : used) {
    classes.emplace_back();
    for (size_t row = starts[sample]; row < starts[sample + 1]; ++row) {
      classes.back().push_back(labels[row].class_index);
    }
  }
  return classes;
}

std::string without_digits(std::string name) {
  std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
  return name;
}

/// A folder has no order of its own: people count 2 before 10, and programs sort names as text.
/// Where that matters, only a numbered series shows which is meant.
void check_order(const std::vector<Label>& labels, const std::string& path, const GivenData& data,
                 Remarks& remarks) {
  const std::vector<DataFile>& files = data.files;
  if (data.origins.size() != 1 || files.front().found_in != FoundIn::folder) return;
  std::vector<size_t> as_text = spread_indices(files.size(), files.size());
  std::vector<std::vector<std::string_view>> parts;
  for (const DataFile& file : files) parts.push_back(split(file.name, '/'));
  std::ranges::sort(as_text, [&](size_t a, size_t b) { return parts[a] < parts[b]; });
  const auto is_affected = [&](size_t place) {
    if (labels.size() != files.size()) return as_text[place] != place;
    return labels[place].class_index != labels[as_text[place]].class_index;
  };
  size_t place = 0;
  while (place < files.size() && !is_affected(place)) ++place;
  if (place == files.size()) return;

  const std::string& first = files[std::min(place, as_text[place])].name;
  const std::string& later = files[std::max(place, as_text[place])].name;
  const auto pattern = [](const DataFile& file) {
    return without_digits(std::string(file_stem(file.name)));
  };
  if (std::ranges::count(files, pattern(files.front()), pattern) != std::ssize(files)) {
    throw InputError(
        path, std::format("it goes by position, but {} may come before or after {}", first, later),
        "Write lines of `file class`, or give the data as a list");
  }
  remarks.warnings.push_back(
      std::format("The labels go by position, with {} before {}. If they follow names sorted as "
                  "text, write lines of `file class`.",
                  first, later));
}

}  // namespace

SampleLabels label_samples(const Files& files, const std::string& path, const GivenData& data,
                           const Source& source, std::span<const size_t> used, Remarks& remarks) {
  if (files.kind(path) == PathKind::folder) {
    const ClassFolders folders(files, path, remarks);
    return {by_name(folders, source, used), folders.sorted_classes()};
  }
  std::vector<Label> labels = read_label_file(files, path);
  const bool has_names = !labels.front().file.empty();
  remarks.notes.push_back("Labels: " + path + ", matched by " +
                          (has_names ? "file name." : "position."));
  if (has_names) {
    LabelIndex index(std::move(labels), path);
    return {by_name(index, source, used)};
  }
  Classes classes = by_position(labels, path, source, used);
  check_order(labels, path, data, remarks);
  return {std::move(classes)};
}

}  // namespace quantscope::inline samples
