#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::native {

/// Throws InputError.
void require_new_or_empty(const std::filesystem::path& folder);

/// A folder that was empty or missing, and is filled file by file. Unless it is kept, all that was
/// made through it is removed again. Its members throw InputError.
class NewFolder {
 public:
  explicit NewFolder(std::filesystem::path path);
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Never replaces a file, and returns the new one's path. Threads may call it at once.
  std::filesystem::path write(const std::string& name, std::string_view bytes);
  /// Returns its path.
  std::filesystem::path make_folder(const std::filesystem::path& name);
  void keep() { made_.clear(); }

 private:
  void make_with_parents(const std::filesystem::path& folder);

  std::filesystem::path path_;
  std::mutex mutex_;
  std::vector<std::filesystem::path> made_;
};

/// A folder among the system's temporary files, which is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace quantscope::native
