// What the first nodes of a graph say of the values that it takes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/operators.h"
#include "core/jobs/normalization/evidence.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

bool keeps_values(const Node& node) {
  return reshapes(node.op_type) || is_one_of(node.op_type, {"Transpose", "Cast", "Resize"});
}

/// gain · x + offset, averaged over the colours.
struct Affine {
  double gain = 1;
  double offset = 0;

  /// False if the node is no arithmetic with a constant for each colour.
  bool follow(const Node& node, const std::string& operand, const Graph& graph) {
    if (!is_one_of(node.op_type, {"Add", "Sub", "Mul", "Div"})) return false;
    const bool is_first = node.input(0) == operand;
    const Tensor* constant = graph.constant(node.input(is_first ? 1 : 0));
    if (!constant || constant->size() == 0 || constant->size() > 3) return false;
    if (!is_first && is_one_of(node.op_type, {"Sub", "Div"})) return false;
    const std::vector<double> values = to_vector<double>(*constant);
    const double value =
        std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
    if (is_one_of(node.op_type, {"Add", "Sub"})) {
      offset += node.op_type == "Add" ? value : -value;
    } else {
      const double factor = node.op_type == "Mul" ? value : 1 / value;
      gain *= factor;
      offset *= factor;
    }
    return true;
  }

  Range applied_to(Range range) const {
    return {gain * range.min + offset, gain * range.max + offset};
  }
};

Affine leading_arithmetic(const Graph& graph, std::string tensor) {
  const GraphIndex index(graph);
  Affine map;
  // Some graphs take the colours apart and normalize each by itself. The first stands for all.
  const auto takes_a_part = [&](const Node* node) {
    return is_one_of(node->op_type, {"Slice", "Gather", "Split"}) && node->input(0) == tensor;
  };
  while (!index.is_output(tensor)) {
    const std::vector<const Node*> readers = index.value_readers(tensor);
    if (readers.empty()) break;
    const Node* node = readers.front();
    const bool goes_on =
        std::ranges::all_of(readers, takes_a_part) ||
        (readers.size() == 1 && (keeps_values(*node) || map.follow(*node, tensor, graph)));
    if (!goes_on) break;
    tensor = node->outputs[0];
  }
  return map;
}

}  // namespace

std::optional<NormalizationEvidence> built_in_normalization(const Model& model,
                                                            const InputSpec& input) {
  if (is_integer(input.type)) {
    const ImageNormalization centred{.description = "-128..127", .mean = {128}};
    return NormalizationEvidence{
        input.type == ElementType::int8 ? centred : *normalization_named("none"),
        "the input's integer type"};
  }
  // Pixels are plain if the graph itself takes them to one of the usual ranges.
  const Affine map = leading_arithmetic(model.graph, input.name);
  for (const char* name : {"none", "unit"}) {
    const ImageNormalization& plain = *normalization_named(name);
    const Range mapped = map.applied_to(plain.range());
    constexpr double kCoarse = 0.2;  // other data sets' means are not quite ImageNet's
    const bool is_normalized =
        std::ranges::any_of(usual_normalizations(), [&](const ImageNormalization& each) {
          const Range usual = each.range();
          return each.name != name && is_like(mapped, usual, kCoarse) &&
                 mapped.max - mapped.min > (usual.max - usual.min) / 2;
        });
    if (is_normalized && !is_like(mapped, plain.range(), kCoarse))
      return NormalizationEvidence{plain, "the normalization inside the graph"};
  }
  return std::nullopt;
}

bool InputEncoding::follows_from(Range data, double tolerance) const {
  if (!is_symmetric && !is_power_of_two) return is_like(reach, data, tolerance);
  if (!is_symmetric && (data.min < -tolerance) != (reach.min < 0)) return false;
  const double ratio = targets::magnitude_of(reach) / targets::magnitude_of(data);
  return is_power_of_two ? ratio > 0.5 && ratio <= 2 + tolerance
                         : std::abs(ratio - 1) < 1.5 * tolerance;
}

std::optional<InputEncoding> input_encoding(const Model& quantized, const std::string& input) {
  const GraphIndex index(quantized.graph);
  const ByName<Encoding> encodings = find_encodings(index);
  std::string tensor = input;
  while (!encodings.contains(tensor)) {
    const std::vector<const Node*> readers = index.value_readers(tensor);
    if (readers.empty() ||
        !(quantizes(*readers[0]) || moves_elements(readers[0]->op_type) || readers[0]->is("Cast")))
      return std::nullopt;
    tensor = readers[0]->outputs[0];
  }
  const Encoding& own = encodings.at(tensor);
  if (!own.per_tensor() || !std::isnormal(own.scales[0])) return std::nullopt;

  InputEncoding found{targets::bounds_of(own), true, true};
  for (const auto& [name, encoding] : encodings) {
    if (quantized.graph.constant(name) || !encoding.per_tensor()) continue;
    const Range reach = targets::bounds_of(encoding);
    found.is_symmetric &= std::abs(reach.min + reach.max) < 1.5 * encoding.scales[0];
    found.is_power_of_two &=
        std::exp2(std::round(std::log2(encoding.scales[0]))) == encoding.scales[0];
  }
  // 0..255 in uint8 has a scale of 1 under any scheme.
  if (own.scales[0] == 1 && found.reach.min == 0) found.is_power_of_two = false;
  return found;
}

}  // namespace quantscope::jobs
