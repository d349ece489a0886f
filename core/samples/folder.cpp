#include "core/samples/folder.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"

namespace quantscope {
namespace {

/// Paths within the folder that the user named.
struct Listing {
  std::vector<std::string> images;
  std::vector<std::string> arrays;
  std::vector<std::string> folders;
  std::vector<std::string> others;
};

void add_entries(const Files& files, const std::string& top, const std::string& subfolder,
                 Listing& listing) {
  std::vector<std::string> names = files.list(subfolder.empty() ? top : join_path(top, subfolder));
  std::ranges::sort(names);
  const bool is_onnx_test_data = std::ranges::binary_search(names, "input_0.pb");
  for (const std::string& name : names) {
    std::string path = join_path(subfolder, name);
    const FileKind kind = kind_of_file(name);
    const bool unwanted =
        name.starts_with('.') || (is_onnx_test_data && name.starts_with("output_"));
    if (!unwanted && files.kind(join_path(top, path)) == PathKind::folder) {
      listing.folders.push_back(std::move(path));
    } else if (!unwanted && names_data(name)) {
      (kind == FileKind::image ? listing.images : listing.arrays).push_back(std::move(path));
    } else {
      listing.others.push_back(std::move(path));
    }
  }
}

/// Name order surprises those who numbered their files without leading zeros.
void note_numbering(const std::vector<std::string>& names, Remarks& remarks) {
  const auto without_digits = [](std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
  };
  const auto longer = std::ranges::adjacent_find(names, [&](const auto& a, const auto& b) {
    return a.size() > b.size() && without_digits(a) == without_digits(b);
  });
  if (longer != names.end()) {
    remarks.notes.push_back("In name order, " + longer[0] + " comes before " + longer[1] + ".");
  }
}

}  // namespace

std::vector<DataFile> files_in_folder(const Files& files, const std::string& folder,
                                      Remarks& remarks) {
  Listing listing;
  add_entries(files, folder, "", listing);
  if (listing.images.empty() && listing.arrays.empty()) {
    for (const std::string& subfolder : std::exchange(listing.folders, {})) {
      add_entries(files, folder, subfolder, listing);
    }
  }

  const std::vector<std::string> taken = std::exchange(
      listing.images.size() >= listing.arrays.size() ? listing.images : listing.arrays, {});
  std::vector<std::string> skipped;
  for (const auto* names : {&listing.images, &listing.arrays, &listing.folders, &listing.others}) {
    skipped.insert(skipped.end(), names->begin(), names->end());
  }
  if (taken.empty()) {
    throw InputError(folder,
                     skipped.empty() ? "the folder is empty"
                                     : "the folder holds no samples, only " + first_few(skipped),
                     "Give a folder of " + std::string(kDataFormats) + " files");
  }
  if (!skipped.empty()) {
    remarks.notes.push_back("Skipped in " + folder + ": " + first_few(skipped) + ".");
  }
  note_numbering(taken, remarks);

  std::vector<DataFile> found;
  for (const std::string& name : taken) found.push_back({join_path(folder, name), name});
  return found;
}

}  // namespace quantscope
