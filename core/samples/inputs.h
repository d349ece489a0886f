#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/samples/samples.h"

namespace quantscope::inline samples {

using Inputs = std::span<const InputSpec>;

/// By its name or its alias; null if there is none.
const InputSpec* find_input(Inputs inputs, std::string_view name);
/// Takes "INPUT=" off the front of `text` if that names an input; null if it does not.
const InputSpec* take_input_prefix(Inputs inputs, std::string_view& text);
InputError no_such_input(std::string_view subject, std::string_view name, Inputs inputs);

/// "input 'x' (float32 [1, 3, ?, ?])"
std::string describe(const InputSpec& input);
/// "'ids', 'mask'"
std::string quoted_names(Inputs inputs);
/// The symbol that ties a dynamic size to others, or empty.
std::string_view size_name(const InputSpec& input, size_t axis);
/// The input's shape with its last dynamic size chosen to hold `elements`, and the others 1.
std::optional<Shape> shape_holding(const InputSpec& input, uint64_t elements);

/// The inputs with the sizes of --input-shape, which also settle the sizes of the same symbol.
std::vector<InputSpec> with_input_shapes(Inputs inputs, std::string_view flag);

}  // namespace quantscope::inline samples
