#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace quantscope::inline base {

/// An open file that is read in slices, by any number of threads.
class File {
 public:
  virtual ~File() = default;

  virtual uint64_t size() const = 0;
  /// Fills `into`, which must lie within the file. Throws InputError if the host cannot.
  virtual void read(uint64_t offset, std::span<std::byte> into) const = 0;
};

enum class PathKind : uint8_t { missing, file, folder };

/// What the host lets the core read. Paths are UTF-8, with `/` between their parts.
class Files {
 public:
  virtual ~Files() = default;

  virtual PathKind kind(const std::string& path) const = 0;
  /// The names of a folder's entries, in any order.
  virtual std::vector<std::string> list(const std::string& folder) const = 0;
  /// Throws InputError if the path is not a readable file.
  virtual std::shared_ptr<const File> open(const std::string& path) const = 0;
};

/// A file's whole content. Throughout the core, a std::string may hold bytes as well as text.
std::string read_all(const File& file);
/// At most `limit` bytes from `offset` on.
std::string read_some(const File& file, uint64_t offset, size_t limit);
std::shared_ptr<const File> file_in_memory(std::string content);

std::string_view file_name(std::string_view path);
/// Empty for a path without a folder.
std::string_view parent_folder(std::string_view path);
/// In lower case and with its dot, or empty.
std::string extension(std::string_view path);
/// `name` itself if it is absolute.
std::string join_path(std::string_view folder, std::string_view name);

}  // namespace quantscope::inline base
