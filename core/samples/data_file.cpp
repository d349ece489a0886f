#include "core/samples/data_file.h"

#include <algorithm>
#include <array>

#include "core/samples/images/image_format.h"

namespace quantscope::inline samples {
namespace {

struct Extension {
  std::string_view text;
  FileKind kind;
};

constexpr auto kExtensions = std::to_array<Extension>({
    {".wav", FileKind::audio},
    {".flac", FileKind::audio},
    {".jsonl", FileKind::list},
    {".npy", FileKind::npy},
    {".npz", FileKind::npz},
    {".pb", FileKind::pb},
    {".bin", FileKind::raw},
    {".raw", FileKind::raw},
    {".txt", FileKind::list},
    {".csv", FileKind::list},
    {".tsv", FileKind::list},
    {".lst", FileKind::list},
    {".list", FileKind::list},
    {"", FileKind::list},
});

}  // namespace

FileKind kind_of_file(std::string_view path) {
  const auto found = std::ranges::find(kExtensions, extension(path), &Extension::text);
  if (found != kExtensions.end()) return found->kind;
  return image_format_named(path).empty() ? FileKind::other : FileKind::image;
}

bool names_data(std::string_view path) {
  const FileKind kind = kind_of_file(path);
  return kind != FileKind::list && kind != FileKind::other;
}

std::vector<size_t> spread_indices(size_t count, size_t wanted) {
  std::vector<size_t> indices(std::min(count, wanted));
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = uint64_t{i} * count / indices.size();
  return indices;
}

std::string hint_on_encoding(std::string_view name) {
  if (std::ranges::none_of(name, [](char byte) { return (byte & 0x80) != 0; })) return {};
  // Some GBK text happens to be valid UTF-8, and decodes to other letters.
  return ". If it seems to be there, the names differ in their encoding: save the text as UTF-8, "
         "and compose accents that macOS wrote apart (NFC)";
}

std::string_view file_stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.rfind('.'));
}

}  // namespace quantscope::inline samples
