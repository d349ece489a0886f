// With w the exact weight, kept within the reach of its codes, a given weight g is foreign if
//
//   Σ (g − w)² > kForeignFactor · Σ (round(w) − w)²
//
// A weight without codes is held to the rounding of float16. The exact weight must have been
// rescaled as the candidate's channels are, so that equalization and smoothing do not count.

#include "core/quantize/foreign_weights.h"

#include <algorithm>
#include <format>

#include "core/graph/operators.h"
#include "core/stats/tensor_errors.h"
#include "core/tensor/convert.h"

namespace quantscope::quantize {
namespace {

/// Rounding that compensates other errors, as GPTQ's does, strays by up to about one step.
constexpr double kForeignFactor = 16;

Tensor within_reach(const Tensor& values, const Encoding& encoding) {
  Tensor units = to_code_units(values, encoding);
  const Range codes = encoding.codes();
  for (float& unit : units.writable<float>())
    unit = static_cast<float>(std::clamp<double>(unit, codes.min, codes.max));
  return dequantize(units, encoding);
}

/// The layers' weights in products, with the layer of each.
std::vector<std::pair<size_t, std::string>> weights_of_products(const EditablePair& models) {
  std::vector<std::pair<size_t, std::string>> weights;
  for (size_t layer = 0; layer < models.layers.size(); ++layer) {
    for (const size_t at : models.layers[layer].nodes) {
      const Node& node = models.graph().nodes[at];
      if (multiplies_matrices(node.op_type) &&
          std::ranges::count(models.layers[layer].constants, node.input(1)) > 0)
        weights.emplace_back(layer, node.input(1));
    }
  }
  return weights;
}

}  // namespace

std::optional<ForeignWeight> as_foreign(const EditablePair& models, size_t layer,
                                        const std::string& constant) {
  const Tensor& given = models.given.model.graph.constants.at(constant);
  const Tensor& whole = models.graph().constants.at(constant);
  if (given == whole) return std::nullopt;
  const Encoding* encoding = models.encoding(constant);
  const Tensor exact = encoding ? within_reach(whole, *encoding) : whole;
  const Tensor nearest = encoding
                             ? rounded_to_codes(exact, *encoding)
                             : convert(convert(exact, ElementType::float16), ElementType::float32);
  const ErrorSums actual = errors_between(exact, encoding ? within_reach(given, *encoding) : given);
  const ErrorSums least = errors_between(exact, nearest);
  // Weights that lie on their codes have no rounding error, and float arithmetic still has some.
  const double allowed = std::max(least.error_energy, least.reference_energy * 0x1p-22);
  if (!(actual.error_energy > kForeignFactor * allowed)) return std::nullopt;
  return ForeignWeight{layer, actual.figures().sqnr_db.value_or(-kMaxSqnrDb),
                       least.figures().sqnr_db.value_or(-kMaxSqnrDb)};
}

void keep_own_weights_if_foreign(EditablePair& models) {
  for (const auto& [layer, name] : weights_of_products(models)) {
    ++models.products;
    if (const auto foreign = as_foreign(models, layer, name))
      models.foreign_weights.push_back(*foreign);
  }
  if (!models.keeps_own_weights()) return;
  for (auto& [name, exact] : models.exact.graph.constants)
    exact = models.given.model.graph.constants.at(name);
}

std::string note_on_own_weights(const EditablePair& models) {
  return std::format(
      "In {} of {} layers, the quantized model's weights are no rounding of the float model's. "
      "Impact, the "
      "ladder and all remedies therefore start from its own weights.",
      models.foreign_weights.size(), models.products);
}

}  // namespace quantscope::quantize
