#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/io/archives/zip.h"
#include "native/platform/disk_files.h"

namespace quantscope::native {

/// The folder of `-o`. Its members throw InputError.
class OutputFolder {
 public:
  /// Refuses now what would fail after the work is done, and creates nothing yet.
  explicit OutputFolder(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  /// Whether it is the other folder, or lies somewhere in it.
  bool lies_in(const std::filesystem::path& other) const;

  /// If writing the named file would replace one that was read so far, or a read-only one.
  void refuse_inputs(std::string_view name, const DiskFiles& inputs) const;
  /// Each file appears whole or not at all, and none replaces a file that was read as input.
  void write(const std::vector<NamedBytes>& files, const DiskFiles& inputs) const;
  /// For a message: where the ONNX files among these go. A speech model has two.
  std::string paths_of_models(const std::vector<NamedBytes>& files) const;

 private:
  std::filesystem::path path_;
};

/// Where a file is to be written, which may replace no input. Nothing if `path` is empty.
std::optional<OutputFolder> folder_for_file(const std::filesystem::path& path,
                                            const DiskFiles& inputs);

}  // namespace quantscope::native
