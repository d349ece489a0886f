#include "core/samples/input_type.h"

#include <algorithm>
#include <cmath>

#include "core/samples/inputs.h"
#include "core/samples/remarks.h"
#include "core/tensor/convert.h"

namespace quantscope::inline samples {

Tensor to_input_type(const Tensor& tensor, const InputSpec& input, std::string_view subject,
                     std::string_view next_step) {
  if (tensor.type() == input.type) return tensor;
  const auto refuse = [&](const std::string& what) {
    return InputError(subject, what + " does not fit " + describe(input), next_step);
  };
  if (!is_numeric(tensor.type()) || !is_numeric(input.type)) {
    throw refuse(std::string(name_of(tensor.type())));
  }
  Tensor converted = convert(tensor, input.type);
  const std::vector<double> before = to_vector<double>(tensor);
  const std::vector<double> after = to_vector<double>(converted);
  const bool may_round = is_float(input.type);
  const auto changed = std::ranges::mismatch(before, after, [&](double a, double b) {
    return may_round ? std::isfinite(a) == std::isfinite(b) : a == b;
  });
  if (changed.in1 != before.end()) throw refuse("the value " + number_text(*changed.in1));
  return converted;
}

}  // namespace quantscope::inline samples
