#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/samples/samples.h"

namespace quantscope {

enum class FileKind : uint8_t { image, npy, npz, pb, raw, list, other };

/// By its extension.
FileKind kind_of_file(std::string_view path);
/// Whether the extension is that of an image or an array.
bool names_data(std::string_view path);
/// The file's name without its extension.
std::string_view file_stem(std::string_view path);

/// A file of samples for one input.
struct DataFile {
  std::string path;
  std::string name;                  ///< what its samples are called: the path within its folder
  const InputSpec* input = nullptr;  ///< null until it is known
  std::string key;                   ///< the array to take from an npz file

  FileKind kind() const { return kind_of_file(path); }
};

inline constexpr std::string_view kDataFormats = "JPEG, PNG, BMP, npy, npz, pb, bin or raw";

}  // namespace quantscope
