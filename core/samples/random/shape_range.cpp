#include "core/samples/random/shape_range.h"

#include <algorithm>
#include <cstdint>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::inline samples {
namespace {

constexpr size_t kMostShapes = 1000;
constexpr std::string_view kGrammar =
    "Write each size as 224, 200~224, 200~224~8 or 224-256, as in 'image:1,3,200~224,224-256'";

class Expander {
 public:
  explicit Expander(std::string_view range) : subject_("--shape-range " + std::string(range)) {
    std::string separator;
    for (const std::string_view entry : split(range, ';')) {
      if (trim(entry).empty()) continue;
      const size_t sizes = entry.rfind(':') + 1;  // 0 if the only input is not named
      std::string lead = separator + std::string(trim(entry.substr(0, sizes)));
      for (const std::string_view size : split(entry.substr(sizes), ',')) {
        append(lead, choices(size));
        lead = ",";
      }
      separator = ";";
    }
    if (separator.empty()) throw InputError(subject_, "it holds no shape", kGrammar);
  }

  std::vector<std::string> shapes = {""};

 private:
  std::vector<int64_t> numbers(std::string_view size, char separator) const {
    std::vector<int64_t> found;
    for (const std::string_view part : split(size, separator)) {
      found.push_back(parse_integer(part).value_or(0));
      if (found.back() < 1 || found.back() > INT32_MAX) throw not_a_size(size);
    }
    return found;
  }

  std::vector<int64_t> choices(std::string_view size) const {
    if (size.find('~') == std::string_view::npos) {
      std::vector<int64_t> distinct;
      for (const int64_t value : numbers(size, '-')) {
        if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
      }
      return distinct;
    }
    const std::vector<int64_t> ends = numbers(size, '~');
    if (ends.size() > 3 || ends[0] > ends[1]) throw not_a_size(size);
    const int64_t step = ends.size() == 3 ? ends[2] : 1;
    std::vector<int64_t> values;
    for (int64_t value = ends[0]; value <= ends[1] && values.size() <= kMostShapes; value += step) {
      values.push_back(value);
    }
    return values;
  }

  void append(const std::string& lead, const std::vector<int64_t>& sizes) {
    if (shapes.size() * sizes.size() > kMostShapes) {
      throw InputError(subject_, std::format("it stands for more than {} shapes", kMostShapes),
                       "Narrow the ranges, or give them a step, as in 200~400~50");
    }
    std::vector<std::string> longer;
    for (const std::string& shape : shapes) {
      for (const int64_t size : sizes) longer.push_back(shape + lead + std::to_string(size));
    }
    shapes = std::move(longer);
  }

  InputError not_a_size(std::string_view size) const {
    return {subject_, std::format("'{}' is not a size or a range of sizes", trim(size)), kGrammar};
  }

  std::string subject_;
};

}  // namespace

std::vector<std::string> expand_shape_range(std::string_view range) {
  return Expander(range).shapes;
}

std::string shape_folder_name(std::string_view input_shape) {
  std::string name(input_shape);
  std::ranges::replace_if(name, [](char c) { return c == ':' || c == ';'; }, '-');
  std::ranges::replace_if(name, [](char c) { return c == ',' || c == '/'; }, '_');
  return name;
}

}  // namespace quantscope::inline samples
