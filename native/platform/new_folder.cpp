#include "native/platform/new_folder.h"

#include <cstdio>
#include <cstdlib>
#include <ranges>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "native/platform/disk_files.h"

namespace quantscope::native {

namespace fs = std::filesystem;

void require_new_or_empty(const fs::path& path) {
  std::error_code error;
  if (path.empty()) throw InputError("-o", "it names no folder", "Name a new or empty one");
  if (fs::exists(path, error) && !(fs::is_directory(path, error) && fs::is_empty(path, error))) {
    throw InputError(path.string(), "it is not an empty folder, and a dump replaces nothing",
                     "Name a new or empty folder");
  }
}

NewFolder::NewFolder(fs::path path) : path_(std::move(path)) { require_new_or_empty(path_); }

NewFolder::~NewFolder() {
  std::error_code ignored;  // a folder stays if another program has written to it
  for (const fs::path& path : std::views::reverse(made_)) fs::remove(path, ignored);
}

void NewFolder::make_with_parents(const fs::path& folder) {
  std::error_code error;
  if (folder.empty() || fs::is_directory(folder, error)) return;
  make_with_parents(folder.parent_path());
  if (fs::create_directory(folder, error)) made_.push_back(folder);
  if (error) {
    throw InputError(folder.string(), "the folder cannot be made: " + lower_case(error.message()),
                     "Choose another place");
  }
}

fs::path NewFolder::make_folder(const fs::path& name) {
  fs::path folder = name.empty() ? path_ : path_ / name;
  const std::scoped_lock lock(mutex_);
  make_with_parents(folder);
  return folder;
}

fs::path NewFolder::write(const std::string& name, std::string_view bytes) {
  make_folder(parent_folder(name));
  fs::path target = path_ / name;
  std::FILE* stream = std::fopen(target.c_str(), "wbxe");
  if (stream != nullptr) {
    const size_t count = std::fwrite(bytes.data(), 1, bytes.size(), stream);
    const bool closed = std::fclose(stream) == 0;
    const std::scoped_lock lock(mutex_);
    made_.push_back(target);
    if (closed && count == bytes.size()) return target;
  }
  throw InputError(target.string(), "it cannot be written: " + last_system_error(),
                   "Choose another place");
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string pattern = fs::temp_directory_path(error) / "quantscope-XXXXXX";
  if (error || mkdtemp(pattern.data()) == nullptr) {
    throw InputError("TMPDIR", "no temporary folder can be made there", "Give a folder with -o");
  }
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace quantscope::native
