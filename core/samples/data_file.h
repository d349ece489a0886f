#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

enum class FileKind : uint8_t { image, audio, npy, npz, pb, raw, list, other };

/// By its extension. An image may be of a format that is refused once it is opened.
FileKind kind_of_file(std::string_view path);
/// Whether the extension is that of an image, a recording or an array.
bool names_data(std::string_view path);
/// The file's name without its extension.
std::string_view file_stem(std::string_view path);

/// A sentence to append to the next step when a name beyond ASCII is not found; else nothing.
std::string hint_on_encoding(std::string_view name);

/// What is known of a raw file. The rest is as the input has it.
struct RawFormat {
  std::optional<ElementType> type;
  std::optional<bool> channels_last;

  bool operator==(const RawFormat&) const = default;
};

enum class FoundIn : uint8_t { flag, list, folder };

/// A file of samples for one input.
struct DataFile {
  std::string path;
  std::string name;                  ///< what its samples are called: the path within its folder
  const InputSpec* input = nullptr;  ///< null until it is known
  std::string key;                   ///< the array to take from an npz file
  FoundIn found_in = FoundIn::flag;
  RawFormat raw;

  FileKind kind() const { return kind_of_file(path); }
};

inline constexpr std::string_view kDataFormats =
    "JPEG, PNG, BMP, WebP, TIFF, WAV, FLAC, npy, npz, pb, bin or raw";

/// `wanted` of the indices below `count`, evenly spaced from 0 on; all, if there are fewer.
std::vector<size_t> spread_indices(size_t count, size_t wanted);
/// The few of `count` files or samples that are looked at to learn what all of them hold.
inline std::vector<size_t> indices_to_probe(size_t count) { return spread_indices(count, 8); }

}  // namespace quantscope::inline samples
