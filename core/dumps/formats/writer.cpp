#include "core/dumps/formats/writer.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"

namespace quantscope::dumps {
namespace {

/// Of the usual 255 bytes, this leaves some for a number, a suffix and an extension.
constexpr size_t kLongestName = 220;

bool continues_character(char byte) { return (static_cast<uint8_t>(byte) & 0xC0) == 0x80; }

}  // namespace

std::string DumpWriter::folder_of(size_t sample, size_t samples) const {
  return samples == 1 ? "" : std::format("sample_{}", sample);
}

std::string FileNames::add(std::string_view name) {
  size_t length = std::min(name.size(), kLongestName);
  while (length > 0 && length < name.size() && continues_character(name[length])) --length;
  std::string stem(name.substr(0, length));
  const auto is_reserved = [](char c) {
    return static_cast<uint8_t>(c) < ' ' ||
           std::string_view(R"(/\:*?"<>|#)").find(c) != std::string_view::npos;
  };
  std::ranges::replace_if(stem, is_reserved, '_');
  if (stem.empty() || stem.starts_with('.')) stem.insert(0, "_");

  std::string unique = stem;
  for (size_t copy = 2; !taken_.insert(lower_case(unique)).second; ++copy) {
    unique = std::format("{}~{}", stem, copy);
  }
  return unique;
}

NamedBytes raw_input_file(size_t index, const Tensor& tensor) {
  return {std::format("input_{}.bin", index),
          {reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size()}};
}

}  // namespace quantscope::dumps
