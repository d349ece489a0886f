#include "wasm/engine/dropped_files.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "wasm/engine/byte_view.h"

namespace quantscope::engine {
namespace {

using emscripten::val;

/// The browser makes a copy of each slice that it reads: keep that copy small.
constexpr size_t kSliceBytes = size_t{2} << 20;

class DroppedFile final : public File {
 public:
  explicit DroppedFile(val file) : file_(std::move(file)) {}

  uint64_t size() const override { return static_cast<uint64_t>(file_["size"].as<double>()); }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    while (!into.empty()) {
      const std::span slice = into.first(std::min(into.size(), kSliceBytes));
      if (!file_.call<bool>("read", static_cast<double>(offset), byte_view(slice))) {
        throw InputError(file_["path"].as<std::string>(),
                         "the browser cannot read it; it may have changed or moved",
                         "Remove it and add it again");
      }
      offset += slice.size();
      into = into.subspan(slice.size());
    }
  }

 private:
  val file_;
};

/// Without "." and "..", which list files and external weights may use. The top folder is "".
std::string normal_form(const std::string& path) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(path, '/')) {
    if (part == ".." && !parts.empty() && parts.back() != "..") {
      parts.pop_back();
    } else if (!part.empty() && part != ".") {
      parts.emplace_back(part);
    }
  }
  return join(parts, "/");
}

std::string prefix_of_entries(const std::string& folder) {
  const std::string path = normal_form(folder);
  return path.empty() ? path : path + "/";
}

}  // namespace

DroppedFiles::DroppedFiles(const val& files) {
  for (const val& file : emscripten::vecFromJSArray<val>(files)) {
    paths_.push_back(file["path"].as<std::string>());
    files_[paths_.back()] = std::make_shared<DroppedFile>(file);
  }
}

PathKind DroppedFiles::kind(const std::string& path) const {
  if (files_.contains(normal_form(path))) return PathKind::file;
  const std::string prefix = prefix_of_entries(path);
  const auto next = files_.lower_bound(prefix);
  const bool has_entries = next != files_.end() && next->first.starts_with(prefix);
  return has_entries ? PathKind::folder : PathKind::missing;
}

std::vector<std::string> DroppedFiles::list(const std::string& folder) const {
  const std::string prefix = prefix_of_entries(folder);
  std::set<std::string> names;
  for (auto entry = files_.lower_bound(prefix); entry != files_.end(); ++entry) {
    const std::string& path = entry->first;
    if (!path.starts_with(prefix)) break;
    names.insert(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
  }
  return {names.begin(), names.end()};
}

std::shared_ptr<const File> DroppedFiles::open(const std::string& path) const {
  const auto found = files_.find(normal_form(path));
  if (found == files_.end()) {
    throw InputError(path, "it is not among the files given to the page", "Add it");
  }
  return found->second;
}

}  // namespace quantscope::engine
