#include "core/dumps/formats/ascend/ascend_names.h"

#include <algorithm>
#include <span>

#include "core/base/strings.h"
#include "core/dumps/formats/name_parts.h"

namespace quantscope::dumps {
namespace {

using Parts = std::span<const std::string_view>;

/// Time stamps have 16 digits. Smaller numbers are somebody's own numbering.
constexpr uint64_t kEarliestTime = 1'000'000'000;
constexpr size_t kMostNumbers = 7;

std::optional<Shape> parse_sizes(std::string_view text, char separator) {
  Shape shape;
  if (text.empty()) return shape;
  for (const std::string_view part : split(text, separator)) {
    const std::optional<int64_t> size = parse_integer(part);
    if (!size) return std::nullopt;
    shape.push_back(*size);
  }
  return shape;
}

ElementType type_named(std::string_view name) {
  const ElementType type = element_type_named(name);
  return is_numeric(type) && bits_of(type) >= 8 ? type : ElementType::undefined;
}

/// `tail` is what follows ".output.0".
bool parse_conversion(Parts tail, AscendName& name) {
  if (tail.size() == 4 && tail.back() == "bin") {
    const std::optional<Shape> shape = parse_sizes(tail[0], '_');
    name.is_raw = true;
    name.shape = shape.value_or(Shape());
    name.type = type_named(tail[1]);
    name.format = tail[2];
    return shape.has_value();
  }
  if (tail.empty() || tail.size() > 2 || tail.back() != "npy") return false;
  if (tail.size() == 2) {
    name.is_plain = parse_sizes(tail[0], 'x').has_value();
    if (!name.is_plain) name.format = tail[0];
  }
  return true;
}

std::optional<AscendName> parse_operator_name(Parts parts) {
  if (parts.size() < 4 || parts[0].empty()) return std::nullopt;
  AscendName name{.op_type = std::string(parts[0]), .op = std::string(parts[1])};
  size_t numbers = 0;
  for (parts = parts.subspan(2); !parts.empty(); parts = parts.subspan(1), ++numbers) {
    const std::optional<int64_t> number = parse_integer(parts.front());
    if (!number || *number < 0) break;
    name.time = std::max<uint64_t>(name.time, *number);  // newer runtimes add numbers after it
  }
  if (numbers < 2 || numbers > kMostNumbers || name.time < kEarliestTime) return std::nullopt;
  if (parts.empty()) return name;

  if (parts.size() < 3 || (parts[0] != "input" && parts[0] != "output")) return std::nullopt;
  const std::optional<int64_t> index = parse_integer(parts[1]);
  if (!index || *index < 0 || !parse_conversion(parts.subspan(2), name)) return std::nullopt;
  name.kind = AscendName::Kind::converted;
  name.is_input = parts[0] == "input";
  name.index = static_cast<size_t>(*index);
  return name;
}

std::optional<AscendName> parse_node_name(std::string_view text) {
  const bool is_npy = cut_suffix(text, ".npy");
  if (!is_npy && !cut_suffix(text, ".pb")) return std::nullopt;
  const std::optional<uint64_t> time = cut_number(text, ".");
  const std::optional<uint64_t> index = cut_number(text, ".");
  if (!time || *time < kEarliestTime || !index) return std::nullopt;
  return AscendName{.kind = is_npy ? AscendName::Kind::node_npy : AscendName::Kind::node_dump,
                    .op = std::string(text),
                    .time = *time,
                    .index = static_cast<size_t>(*index)};
}

}  // namespace

std::optional<AscendName> parse_ascend_name(std::string_view file_name) {
  std::optional<AscendName> name = parse_operator_name(split(file_name, '.'));
  return name ? name : parse_node_name(file_name);
}

std::string as_in_file_names(std::string_view op) {
  std::string name(op);
  std::ranges::replace_if(name, [](char c) { return c == '.' || c == '/' || c == ' '; }, '_');
  return name;
}

}  // namespace quantscope::dumps
