#include "core/samples/folder.h"

#include <algorithm>
#include <array>
#include <format>
#include <map>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/io/limits.h"
#include "core/io/natural_order.h"

namespace quantscope::inline samples {
namespace {

/// Within the folder that the user named.
using Paths = std::vector<std::string>;

struct Listing {
  Paths samples;
  Paths others;
};

bool is_image(const std::string& path) { return kind_of_file(path) == FileKind::image; }
bool is_zip_name(const std::string& path) { return extension(path) == ".zip"; }

bool is_mostly_images(const Paths& paths) {
  return 2 * std::ranges::count_if(paths, is_image) >= std::ssize(paths);
}

void add_entries(const Files& files, const std::string& top, const std::string& subfolder,
                 Listing& listing) {
  constexpr int kDeepest = 24;
  if (std::ranges::count(subfolder, '/') > kDeepest) {
    throw InputError(top, std::format("its subfolders nest over {} deep", kDeepest),
                     "Remove the link that leads back up, or name a subfolder");
  }
  Paths names = files.list(subfolder.empty() ? top : join_path(top, subfolder));
  std::ranges::sort(names, NaturalOrder());
  const bool is_onnx_test_data = std::ranges::count(names, "input_0.pb") > 0;
  for (const std::string& name : names) {
    std::string path = join_path(subfolder, name);
    const bool unwanted = is_hidden_name(name) || is_zip_name(name) ||
                          (is_onnx_test_data && name.starts_with("output_"));
    if (!unwanted && files.kind(join_path(top, path)) == PathKind::folder) {
      add_entries(files, top, path, listing);
    } else {
      (!unwanted && names_data(name) ? listing.samples : listing.others).push_back(std::move(path));
    }
  }
  if (listing.samples.size() > kMostFiles) {
    throw InputError(top, "it holds more than a million samples", "Give a subfolder or a list");
  }
}

/// Those of the folder itself, those of its subfolders, or both.
Paths choose_depth(Paths samples, const std::string& folder) {
  constexpr size_t kStrayRatio = 10;
  const std::string root = common_folder(samples);
  Paths own;
  Paths below;
  for (const std::string& path : samples)
    (parent_folder(path) == root ? own : below).push_back(path);
  if (own.size() >= below.size()) return own;
  if (own.empty()) return below;
  // One array may hold any number of samples, and a folder of arrays may be a dump.
  const bool has_own_arrays = std::ranges::any_of(own, [](const std::string& path) {
    return !is_image(path) && lower_case(file_name(path)).find("label") == std::string::npos;
  });
  if (has_own_arrays || !is_mostly_images(below)) {
    throw InputError(folder,
                     std::format("it is not clear which are the samples: {}, or {}", first_few(own),
                                 first_few(below)),
                     "Give the file, the subfolder or a list");
  }
  if (own.size() * kStrayRatio <= below.size()) return choose_depth(std::move(below), folder);
  return samples;
}

size_t samples_in_zip(const Files& files, const std::string& path) {
  try {
    Listing listing;
    add_entries(files, path, "", listing);
    return listing.samples.size();
  } catch (const InputError&) {
    return 0;  // it is listed as skipped
  }
}

/// What is skipped may be the samples that the user means, in a form that is not read.
void refuse_to_skip_most(const Files& files, const std::string& folder, const Paths& others,
                         size_t taken) {
  constexpr size_t kFewestOfAKind = 10;
  constexpr auto kNeverSamples = std::to_array<std::string_view>(
      {".txt", ".csv", ".json", ".xml", ".yaml", ".yml", ".md", ".log", ".html", ".py", ".pyc",
       ".sh", ".onnx", ".db", ".ini", ".xmp"});
  std::map<std::string, Paths> by_extension;
  for (const std::string& path : others) {
    if (is_hidden_name(file_name(path))) continue;
    const std::string whole = join_path(folder, path);
    if (is_zip_name(path) && samples_in_zip(files, whole) > taken) {
      throw InputError(folder, "most of its samples lie in " + path, "Give --data " + whole);
    }
    by_extension[extension(path)].push_back(path);
  }
  for (const auto& [ending, paths] : by_extension) {
    if (taken == 0 || paths.size() <= taken || paths.size() < kFewestOfAKind) continue;
    if (std::ranges::count(kNeverSamples, ending) > 0) continue;
    throw InputError(folder,
                     std::format("most of its files are not read as samples: {}", first_few(paths)),
                     std::format("Convert them to {}, or give a list of the {} to use",
                                 kDataFormats, counted(taken, "file")));
  }
}

}  // namespace

bool is_hidden_name(std::string_view name) {
  constexpr auto kOfSystems = std::to_array<std::string_view>(
      {"", "__MACOSX", "@eaDir", "lost+found", "$RECYCLE.BIN", "System Volume Information"});
  return name.starts_with('.') || std::ranges::count(kOfSystems, name) > 0;
}

std::string common_folder(std::span<const std::string> paths) {
  std::string_view common = paths.empty() ? "" : parent_folder(paths.front());
  for (const std::string& path : paths) {
    while (!common.empty() && common != "/" &&
           !(path.starts_with(common) && path[common.size()] == '/')) {
      common = parent_folder(common);
    }
  }
  return std::string(common);
}

std::vector<DataFile> files_in_folder(const Files& files, const std::string& folder,
                                      Remarks& remarks) {
  Listing listing;
  add_entries(files, folder, "", listing);
  Paths taken = choose_depth(listing.samples, folder);
  const bool takes_images = is_mostly_images(taken);
  std::erase_if(taken, [&](const std::string& path) { return is_image(path) != takes_images; });
  refuse_to_skip_most(files, folder, listing.others, taken.size());

  Paths skipped = std::move(listing.samples);
  const std::set<std::string_view> kept(taken.begin(), taken.end());
  std::erase_if(skipped, [&](const std::string& path) { return kept.contains(path); });
  skipped.insert(skipped.end(), listing.others.begin(), listing.others.end());
  if (taken.empty()) {
    throw InputError(folder,
                     skipped.empty() ? "the folder is empty"
                                     : "the folder holds no samples, only " + first_few(skipped),
                     "Give a folder of " + std::string(kDataFormats) + " files");
  }
  if (!skipped.empty()) {
    remarks.notes.push_back("Skipped in " + folder + ": " + first_few(skipped) + ".");
  }

  std::vector<DataFile> found;
  for (const std::string& name : taken) {
    found.push_back({.path = join_path(folder, name), .name = name, .found_in = FoundIn::folder});
  }
  return found;
}

}  // namespace quantscope::inline samples
