#include "core/samples/labels.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/samples/data_file.h"
#include "core/samples/label_file.h"

namespace quantscope {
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
      throw InputError(path_, "has no line for " + std::string(file_name(file)),
                       "Add one, or take that sample out of the data");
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

Classes by_name(LabelIndex index, const Source& source, size_t samples) {
  Classes classes(samples);
  for (size_t sample = 0; sample < samples; ++sample) {
    for (const std::string& row : source.rows(sample)) {
      classes[sample].push_back(index.class_of(row));
    }
  }
  return classes;
}

/// Only the count can show that such labels belong to the data, so it must match: that of all the
/// data, or that of the samples in use.
Classes by_position(const std::vector<Label>& labels, const std::string& path, const Source& source,
                    size_t samples) {
  std::vector<size_t> starts = {0};
  for (size_t sample = 0; sample < source.size(); ++sample) {
    starts.push_back(starts.back() + source.rows(sample).size());
  }
  const size_t batch = starts[1];  // the data may end with less than one, which is left out
  const bool fits_all = labels.size() >= starts.back() && labels.size() < starts.back() + batch;
  if (!fits_all && labels.size() != starts[samples]) {
    throw InputError(path,
                     "has " + counted(labels.size(), "label") + ", but the data needs " +
                         std::to_string(starts.back()),
                     "Give one class for each, in order, or write lines of `file class`");
  }
  Classes classes(samples);
  for (size_t sample = 0; sample < samples; ++sample) {
    for (size_t row = starts[sample]; row < starts[sample + 1]; ++row) {
      classes[sample].push_back(labels[row].class_index);
    }
  }
  return classes;
}

}  // namespace

Classes label_samples(const Files& files, const std::string& path, const Source& source,
                      size_t samples, Remarks& remarks) {
  std::vector<Label> labels = read_label_file(files, path);
  const bool has_names = !labels.front().file.empty();
  remarks.notes.push_back("Labels: " + path + ", matched by " +
                          (has_names ? "file name." : "position."));
  return has_names ? by_name(LabelIndex(std::move(labels), path), source, samples)
                   : by_position(labels, path, source, samples);
}

}  // namespace quantscope
