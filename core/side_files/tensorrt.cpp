#include <bit>
#include <charconv>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/side_files/formats.h"
#include "core/targets/scales.h"

// "TRT-<version>-<algorithm>", and then on each line "<name>: <the bits of a float32, in hex>".

namespace quantscope::side_files {

SideEntries read_tensorrt(const std::string& text, const std::string& path) {
  SideEntries entries;
  size_t number = 0;
  for (const std::string_view untrimmed : split(text, '\n')) {
    ++number;
    const std::string_view line = trim(untrimmed);
    const size_t colon = line.rfind(':');
    if (line.empty() || (line.starts_with("TRT-") && colon == std::string_view::npos)) continue;
    const std::string digits(trim(line.substr(colon + 1)));
    const char* end = digits.data() + digits.size();
    uint32_t bits = 0;
    const bool is_hex = std::from_chars(digits.data(), end, bits, 16).ptr == end;
    // Leading zeros are left out, but only 0 is so small. Any other short number was cut.
    if (colon == std::string_view::npos || !is_hex || (digits.size() != 8 && digits != "0")) {
      throw InputError(path,
                       "line " + std::to_string(number) + " is not a name and eight hex digits",
                       "Give the calibration cache as TensorRT wrote it");
    }
    entries.push_back({std::string(trim(line.substr(0, colon))),
                       usable_encoding(ElementType::int8, std::bit_cast<float>(bits), 0)});
  }
  return entries;
}

SideText write_tensorrt(const EncodedModel& model) {
  // TensorRT reads a cache only under the name of the calibrator that it is given to.
  SideText file{"TRT-8601-EntropyCalibration2\n"};
  size_t widened = 0;
  for (const SideEntry& entry : entries_of(model)) {
    if (entry.is_parameter) continue;
    const Encoding& given = entry.encoding.value();
    const bool fits = targets::is_equivalent(
        given, targets::symmetric_encoding(ElementType::int8, targets::scale_of(given)));
    const Encoding encoding =
        fits ? given : encoding_for(targets::bounds_of(given), {ElementType::int8, true});
    widened += fits ? 0 : 1;
    file.text +=
        std::format("{}: {:08x}\n", entry.name, std::bit_cast<uint32_t>(encoding.scales[0]));
  }
  if (widened > 0) {
    file.warnings.push_back(
        std::format("A TensorRT cache has symmetric int8 alone, so it only spans the ranges of {}.",
                    counted(widened, "tensor")));
  }
  return file;
}

}  // namespace quantscope::side_files
