#include "core/samples/random/generator.h"

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <random>
#include <utility>

#include "core/base/strings.h"
#include "core/samples/inputs.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {
namespace {

bool name_has(const InputSpec& input, std::initializer_list<std::string_view> words) {
  const std::string names = lower_case(input.name + " " + input.alias);
  return std::ranges::any_of(
      words, [&](std::string_view word) { return names.find(word) != std::string::npos; });
}

/// A tensor of `type` whose element i is `value(i)`, computed in order.
template <typename T, typename Value>
Tensor tabulate(ElementType type, const Shape& shape, Value value) {
  Tensor tensor = Tensor::allocate(kElementTypeOf<T>, shape);
  size_t i = 0;
  for (T& element : tensor.writable<T>()) element = static_cast<T>(value(i++));
  return convert(tensor, type);
}

Tensor filled(const Tensor& scalar, const Shape& shape) {
  if (is_float(scalar.type())) {
    const double value = to_vector<double>(scalar).front();
    return tabulate<double>(scalar.type(), shape, [&](size_t) { return value; });
  }
  const int64_t value = to_vector<int64_t>(scalar).front();
  return tabulate<int64_t>(scalar.type(), shape, [&](size_t) { return value; });
}

}  // namespace

Generator Generator::guess(const InputSpec& input, const Shape& shape) {
  const ElementType type = input.type;
  if (!is_numeric(type)) {
    throw InputError(describe(input), "values of this type cannot be generated",
                     "Give it data with --data " + input.name + "=PATH");
  }
  const auto all = [&](int64_t value, const char* description) {
    return constant(convert(Tensor::of<int64_t>({}, {value}), type), description);
  };
  if (input.is_state) return all(0, "zeros");
  if (name_has(input, {"mask"}) && !name_has(input, {"masked"})) return all(1, "ones");
  if (is_float(type)) return {Kind::random, type, "random values from 0 to 1"};
  if (name_has(input, {"token_type", "segment_id"})) return all(0, "zeros");
  if (name_has(input, {"position"})) {
    Generator positions(Kind::positions, type, "0, 1, 2 and so on");
    positions.count_ =
        std::max<int64_t>(input.index_limit.value_or(std::numeric_limits<int64_t>::max()), 1);
    return positions;
  }

  const bool is_single = element_count(shape) == 1;
  if (type == ElementType::boolean) {
    return is_single ? all(0, "false") : random_integers(type, 0, 2);
  }
  if (input.index_limit) {
    const double limit = std::min(static_cast<double>(*input.index_limit), highest_of(type) + 1);
    return random_integers(type, 0, std::max<int64_t>(static_cast<int64_t>(limit), 1));
  }
  if (is_single) {
    throw InputError(describe(input), "its value cannot be guessed",
                     "Give it with --data " + input.name + "=NUMBER");
  }
  // Narrow integers are pixels or quantized values. Wide ones may index something of any size.
  if (bits_of(type) > 16) return random_integers(type, 0, 2);
  return random_integers(type, static_cast<int64_t>(lowest_of(type)), 1 << bits_of(type));
}

Generator Generator::constant(Tensor scalar, std::string description) {
  Generator generator(Kind::constant, scalar.type(), std::move(description));
  generator.scalar_ = std::move(scalar);
  return generator;
}

Generator Generator::random_integers(ElementType type, int64_t lowest, int64_t count) {
  Generator generator(Kind::random, type,
                      "random integers from " + std::to_string(lowest) + " to " +
                          std::to_string(lowest + count - 1));
  generator.lowest_ = lowest;
  generator.count_ = count;
  return generator;
}

Tensor Generator::make(const Shape& shape, const Stream& stream) const {
  if (kind_ == Kind::constant) return filled(scalar_, shape);
  if (kind_ == Kind::positions) {
    const uint64_t row = shape.empty() ? 1 : shape.back();
    return tabulate<int64_t>(type_, shape, [&](uint64_t i) { return i % row % count_; });
  }
  // The standard fixes what its engines and seed_seq yield, but not what its distributions do.
  std::seed_seq seeds{stream.seed, stream.seed >> 32, uint64_t{stream.sample},
                      uint64_t{stream.input}};
  std::mt19937_64 engine(seeds);
  if (count_ == 0) {
    return tabulate<float>(type_, shape,
                           [&](size_t) { return static_cast<float>(engine() >> 40) * 0x1p-24F; });
  }
  return tabulate<int64_t>(
      type_, shape, [&](size_t) { return lowest_ + static_cast<int64_t>(engine() % count_); });
}

}  // namespace quantscope::inline samples
