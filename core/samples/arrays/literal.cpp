#include "core/samples/arrays/literal.h"

#include <algorithm>
#include <optional>

#include "core/base/strings.h"
#include "core/samples/input_type.h"
#include "core/samples/inputs.h"

namespace quantscope::inline samples {
namespace {

std::optional<double> parse_value(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  return parse_number(word);
}

/// Integers stay integers: a double cannot hold every int64.
Tensor parse_values(std::string_view text) {
  std::vector<double> numbers;
  std::vector<int64_t> integers;
  for (const std::string_view part : split(text, ',')) {
    numbers.push_back(parse_value(part).value_or(0));
    if (const std::optional<int64_t> integer = parse_integer(part)) integers.push_back(*integer);
  }
  const Shape shape = {std::ssize(numbers)};
  return integers.size() == numbers.size() ? Tensor::of(shape, integers)
                                           : Tensor::of(shape, numbers);
}

}  // namespace

bool is_literal(std::string_view text) {
  return std::ranges::all_of(split(text, ','),
                             [](std::string_view part) { return parse_value(part).has_value(); });
}

Tensor parse_literal(std::string_view text, const InputSpec& input) {
  const std::string subject = "--data " + input.name + "=" + std::string(text);
  const Tensor values =
      to_input_type(parse_values(text), input, subject, "Give values that its type can hold");
  if (values.size() == 1) return values.reshaped({});
  const std::optional<Shape> shape = shape_holding(input, values.size());
  if (!shape) {
    throw InputError(subject, counted(values.size(), "value") + " do not fit " + describe(input),
                     "Give one value for each element, or one for all");
  }
  return values.reshaped(*shape);
}

}  // namespace quantscope::inline samples
