#include "core/samples/labels/class_folders.h"

#include <algorithm>
#include <array>
#include <format>
#include <vector>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/samples/folder.h"

namespace quantscope::inline samples {
namespace {

constexpr std::string_view kWriteLabels = "give a file with lines of `file class`";

std::vector<std::string> subfolders_of(const Files& files, const std::string& folder) {
  std::vector<std::string> names = files.list(folder);
  std::erase_if(names, [&](const std::string& name) {
    return is_hidden_name(name) || extension(name) == ".zip" ||
           files.kind(join_path(folder, name)) != PathKind::folder;
  });
  std::ranges::sort(names);
  return names;
}

bool names_split(const std::string& name) {
  constexpr auto kSplits = std::to_array<std::string_view>(
      {"train", "training", "val", "valid", "validation", "test", "testing"});
  return std::ranges::count(kSplits, lower_case(name)) > 0;
}

bool is_class_number(const std::string& name) {
  return name.size() < 10 && name.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

ClassFolders::ClassFolders(const Files& files, const std::string& folder, Remarks& remarks)
    : subject_("--labels " + folder), root_(folder) {
  std::vector<std::string> names = subfolders_of(files, root_);
  while (names.size() == 1) {
    std::vector<std::string> inner = subfolders_of(files, join_path(root_, names[0]));
    if (inner.empty()) break;
    root_ = join_path(root_, names[0]);
    names = std::move(inner);
  }
  is_numbered_ = std::ranges::all_of(names, is_class_number);
  if (names.size() < (is_numbered_ ? 1 : 2)) {
    throw InputError(subject_, "it does not hold a folder for each class",
                     std::format("Name the folder that does, or {}", kWriteLabels));
  }
  if (std::ranges::count_if(names, names_split) > 1) {
    throw InputError(subject_, first_few(names) + " are parts of a data set, not classes",
                     "Give one of them to --data and --labels");
  }
  for (const std::string& name : names) classes_[name] = 0;
  number_classes(remarks);
}

void ClassFolders::number_classes(Remarks& remarks) {
  int64_t rank = 0;
  std::vector<std::string> shown;
  bool differs_from_rank = false;
  for (auto& [name, number] : classes_) {
    number = is_numbered_ ? parse_integer(name).value_or(0) : rank;
    differs_from_rank |= number != rank++;
    shown.push_back(std::format("{} is {}", name, number));
  }
  const std::string lead =
      std::format("Labels: the names of the {} in {}", counted(classes_.size(), "folder"), root_);
  if (!is_numbered_) {
    remarks.notes.push_back(std::format("{}, in sorted order: {}.", lead, first_few(shown)));
  } else if (differs_from_rank) {
    remarks.notes.push_back(
        std::format("{}, as numbers. torchvision's ImageFolder would number them otherwise: for a "
                    "model that it trained on these names, {}.",
                    lead, kWriteLabels));
  } else {
    remarks.notes.push_back(lead + ", as numbers.");
  }
}

int64_t ClassFolders::class_of(const std::string& sample) const {
  // The data may name the same tree by another path.
  const std::string prefix = join_path(root_, "");
  const std::string name(sample.starts_with(prefix)
                             ? split(std::string_view(sample).substr(prefix.size()), '/').front()
                             : file_name(parent_folder(sample)));
  const auto found = classes_.find(name);
  if (found == classes_.end()) {
    throw InputError(subject_, sample + " lies in none of its class folders",
                     std::format("Move it into one, or {}", kWriteLabels));
  }
  return found->second;
}

}  // namespace quantscope::inline samples
