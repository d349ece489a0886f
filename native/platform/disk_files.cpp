#include "native/platform/disk_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::native {
namespace {

class DiskFile final : public File {
 public:
  // Without O_NONBLOCK, opening a pipe would wait for its writer before it could be refused.
  explicit DiskFile(std::string path)
      : path_(std::move(path)),
        descriptor_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw InputError(path_, last_system_error(), "Check the path");
    if (fstat(descriptor_, &status_) != 0 || !S_ISREG(status_.st_mode)) {
      close(descriptor_);
      throw InputError(path_, "it is not a regular file", "Give the path of a file on disk");
    }
  }
  DiskFile(const DiskFile&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  ~DiskFile() override { close(descriptor_); }

  const struct stat& status() const { return status_; }
  uint64_t size() const override { return static_cast<uint64_t>(status_.st_size); }

  void read(uint64_t offset, std::span<std::byte> into) const override {
    while (!into.empty()) {
      const ssize_t count =
          pread(descriptor_, into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0 && errno == EINTR) continue;
      if (count <= 0) {
        throw InputError(path_, count == 0 ? "it shrank while it was read" : last_system_error(),
                         "Check the file and its drive, and run again");
      }
      offset += static_cast<uint64_t>(count);
      into = into.subspan(static_cast<size_t>(count));
    }
  }

 private:
  std::string path_;
  int descriptor_;
  struct stat status_{};
};

}  // namespace

std::string last_system_error() { return lower_case(std::generic_category().message(errno)); }

bool same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code missing;
  return std::filesystem::equivalent(a, b, missing);
}

PathKind DiskFiles::kind(const std::string& path) const {
  if (is_in_memory(path)) return in_memory_->kind(path);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return PathKind::missing;
  return S_ISDIR(status.st_mode) ? PathKind::folder : PathKind::file;
}

std::vector<std::string> DiskFiles::list(const std::string& folder) const {
  if (is_in_memory(folder)) return in_memory_->list(folder);
  std::vector<std::string> names;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      names.push_back(entry.path().filename());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(folder, lower_case(error.code().message()), "Check the folder's permissions");
  }
  for (const std::filesystem::path& path : hidden_) {
    if (same_file(path.parent_path(), folder)) std::erase(names, path.filename().string());
  }
  return names;
}

std::shared_ptr<const File> DiskFiles::open(const std::string& path) const {
  if (is_in_memory(path)) return in_memory_->open(path);
  const auto file = std::make_shared<const DiskFile>(path);
  const std::scoped_lock lock(mutex_);
  opened_.emplace(file->status().st_dev, file->status().st_ino);
  return file;
}

void DiskFiles::hide(const std::filesystem::path& path) { hidden_.push_back(path); }

bool DiskFiles::was_opened(const std::string& path) const {
  struct stat status{};
  const std::scoped_lock lock(mutex_);
  return stat(path.c_str(), &status) == 0 && opened_.contains({status.st_dev, status.st_ino});
}

}  // namespace quantscope::native
