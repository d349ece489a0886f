#include "core/samples/inputs.h"

#include <algorithm>
#include <map>

#include "core/base/strings.h"

namespace quantscope::inline samples {
namespace {

Shape parse_sizes(std::string_view text, bool may_be_empty, std::string_view subject) {
  Shape shape;
  if (trim(text).empty()) return shape;
  for (const std::string_view part : split(text, ',')) {
    const int64_t size = trim(part) == "?" ? kDynamic : parse_integer(part).value_or(-2);
    if (size < (may_be_empty ? 0 : 1) && size != kDynamic) {
      throw InputError(subject, "'" + std::string(part) + "' is not a size",
                       "Write positive numbers, as in 'name:1,3,224,224;other:1,8'");
    }
    shape.push_back(size);
  }
  return shape;
}

/// `wanted`, with the input's own sizes where it leaves one open.
Shape merged(const InputSpec& input, Shape wanted, std::string_view subject) {
  const Shape declared = input.shape.value_or(wanted);
  const auto agree = [](int64_t a, int64_t b) { return a == b || a == kDynamic || b == kDynamic; };
  if (!std::ranges::equal(declared, wanted, agree)) {
    throw InputError(subject, "does not fit " + describe(input),
                     "Keep the number of axes and the fixed sizes");
  }
  std::ranges::transform(declared, wanted, wanted.begin(), std::ranges::max);

  constexpr uint64_t kMostBytes = uint64_t{1} << 32;
  Shape smallest = wanted;
  std::ranges::replace(smallest, kDynamic, 1);
  if (byte_count(input.type, smallest).value_or(kMostBytes) >= kMostBytes) {
    throw InputError(subject, "one sample would take 4 GB or more", "Give smaller sizes");
  }
  return wanted;
}

void spread_sizes_by_symbol(std::vector<InputSpec>& inputs) {
  std::map<std::string_view, int64_t> known;
  const auto for_each_symbol = [&](auto visit) {
    for (InputSpec& input : inputs) {
      for (size_t axis = 0; input.shape && axis < input.shape->size(); ++axis) {
        const std::string_view symbol = size_name(input, axis);
        if (!symbol.empty()) visit(symbol, (*input.shape)[axis]);
      }
    }
  };
  for_each_symbol([&](std::string_view symbol, int64_t size) {
    if (size != kDynamic) known.emplace(symbol, size);
  });
  for_each_symbol([&](std::string_view symbol, int64_t& size) {
    if (size == kDynamic && known.contains(symbol)) size = known[symbol];
  });
}

}  // namespace

const InputSpec* find_input(Inputs inputs, std::string_view name) {
  if (name.empty()) return nullptr;
  auto found = std::ranges::find(inputs, name, &InputSpec::name);
  if (found == inputs.end()) found = std::ranges::find(inputs, name, &InputSpec::alias);
  return found == inputs.end() ? nullptr : &*found;
}

const InputSpec* take_input_prefix(Inputs inputs, std::string_view& text) {
  for (size_t at = text.find('='); at != std::string_view::npos; at = text.find('=', at + 1)) {
    if (const InputSpec* input = find_input(inputs, text.substr(0, at))) {
      text.remove_prefix(at + 1);
      return input;
    }
  }
  return nullptr;
}

InputError no_such_input(std::string_view subject, std::string_view name, Inputs inputs) {
  return {subject, "the model has no input '" + std::string(name) + "'",
          "Use the name of one of its inputs: " + quoted_names(inputs)};
}

std::string describe(const InputSpec& input) {
  return "input '" + input.name + "' (" + std::string(name_of(input.type)) +
         (input.shape ? " " + tensor::describe(*input.shape) : "") + ")";
}

std::string quoted_names(Inputs inputs) {
  std::vector<std::string> names;
  for (const InputSpec& input : inputs) names.push_back("'" + input.name + "'");
  return join(names);
}

std::string_view size_name(const InputSpec& input, size_t axis) {
  if (axis >= input.size_names.size()) return {};
  // Some exporters write one placeholder for every dynamic size, related or not.
  const std::string_view name = input.size_names[axis];
  return name == "?" || name == "*" || name == "None" || name == "-1" ? "" : name;
}

std::optional<Shape> shape_holding(const InputSpec& input, uint64_t elements) {
  Shape shape = input.shape.value_or(Shape{kDynamic});
  const auto last_open = std::find(shape.rbegin(), shape.rend(), kDynamic);
  std::ranges::replace(shape, kDynamic, 1);
  const uint64_t fixed = element_count(shape);
  if (fixed == elements) return shape;
  if (last_open == shape.rend() || fixed == 0 || elements % fixed != 0) return std::nullopt;
  *last_open = static_cast<int64_t>(elements / fixed);
  return shape;
}

std::vector<InputSpec> with_input_shapes(Inputs inputs, std::string_view flag) {
  std::vector<InputSpec> shaped(inputs.begin(), inputs.end());
  for (const std::string_view entry : split(flag, ';')) {
    if (trim(entry).empty()) continue;
    const std::string subject = "--input-shape " + std::string(trim(entry));
    const size_t colon = entry.rfind(':');  // the last, as TensorFlow's names hold one too
    const bool has_name = colon != std::string_view::npos;
    if (!has_name && inputs.size() != 1) {
      throw InputError(subject, "names no input",
                       "Write NAME:SIZES, with one of " + quoted_names(inputs));
    }
    const std::string_view name = has_name ? trim(entry.substr(0, colon)) : inputs.front().name;
    const InputSpec* found = find_input(inputs, name);
    if (found == nullptr) throw no_such_input(subject, name, inputs);
    InputSpec& input = shaped[found - inputs.data()];
    const bool may_be_empty = input.is_state || input.role() == InputRole::cache;
    input.shape =
        merged(input, parse_sizes(entry.substr(colon + 1), may_be_empty, subject), subject);
  }
  spread_sizes_by_symbol(shaped);
  return shaped;
}

}  // namespace quantscope::inline samples
