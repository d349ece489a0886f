#include "core/dumps/paths.h"

#include "core/base/files.h"
#include "core/base/strings.h"

namespace quantscope::dumps {

std::optional<size_t> number_after(std::string_view prefix, std::string_view name) {
  if (!name.starts_with(prefix)) return std::nullopt;
  name.remove_prefix(prefix.size());
  if (name.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return parse_integer(name);
}

std::string_view without_extension(std::string_view path) {
  return path.substr(0, path.size() - extension(path).size());
}

}  // namespace quantscope::dumps
