#include "core/samples/open_sizes.h"

#include "core/base/strings.h"
#include "core/samples/images/image_layout.h"
#include "core/samples/inputs.h"

namespace quantscope::inline samples {
namespace {

constexpr int64_t kImageSide = 224;
constexpr int64_t kSequenceLength = 32;
/// Audio models need at least one window of their first filter.
constexpr int64_t kSignalLength = 512;

std::string key_of(const InputSpec& input, const Shape& declared, size_t axis) {
  const std::string_view symbol = size_name(input, axis);
  return symbol.empty() ? tensor::describe(declared) + std::to_string(axis) : std::string(symbol);
}

bool is_batch(const InputSpec& input, const Shape& declared, size_t axis) {
  const std::string symbol = lower_case(size_name(input, axis));
  // ONNX's recurrent operators keep their state as [directions, batch, hidden].
  const bool of_recurrent_state = symbol.empty() && declared.size() == 3 && declared[0] > 1;
  return axis == 0 || (axis == 1 && of_recurrent_state) ||
         symbol.find("batch") != std::string::npos;
}

int64_t usual_size(const InputSpec& input, const Shape& declared, size_t axis) {
  if (input.is_state || is_batch(input, declared, axis)) return 1;
  const size_t rank = declared.size();
  if (const std::optional<ImageLayout> layout = image_layout(input); layout && rank == 4) {
    const int64_t size = layout->shape()[axis];
    return size == kDynamic ? kImageSide : size;
  }
  return rank == 2 && is_float(input.type) ? kSignalLength : kSequenceLength;
}

}  // namespace

void OpenSizes::observe(const InputSpec& input, const Shape& actual) {
  const Shape declared = input.shape.value_or(Shape());
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    if (declared[axis] == kDynamic) sizes_.emplace(key_of(input, declared, axis), actual[axis]);
  }
}

Shape OpenSizes::settle(const InputSpec& input) {
  if (!input.shape) {
    throw InputError(describe(input), "the model does not declare its shape",
                     "Give it data with --data, or a shape with --input-shape");
  }
  const Shape& declared = *input.shape;
  Shape shape = declared;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != kDynamic) continue;
    const int64_t usual = usual_size(input, declared, axis);
    shape[axis] = sizes_.emplace(key_of(input, declared, axis), usual).first->second;
  }
  return shape;
}

}  // namespace quantscope::inline samples
