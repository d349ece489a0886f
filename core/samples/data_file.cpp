#include "core/samples/data_file.h"

#include <algorithm>
#include <array>

namespace quantscope {
namespace {

struct Extension {
  std::string_view text;
  FileKind kind;
};

constexpr auto kExtensions = std::to_array<Extension>({
    {".jpg", FileKind::image},
    {".jpeg", FileKind::image},
    {".jfif", FileKind::image},
    {".png", FileKind::image},
    {".bmp", FileKind::image},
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
  return found == kExtensions.end() ? FileKind::other : found->kind;
}

bool names_data(std::string_view path) {
  const FileKind kind = kind_of_file(path);
  return kind != FileKind::list && kind != FileKind::other;
}

std::string_view file_stem(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.substr(0, name.rfind('.'));
}

}  // namespace quantscope
