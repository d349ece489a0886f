// A trained first layer's result differs from its result for zeros by about as much as it is large.
// If an image hardly moves it, the biases were made for larger values.

#include "core/jobs/faint_images.h"

#include <cmath>
#include <format>

#include "core/graph/graph_index.h"
#include "core/graph/operators.h"
#include "core/quantize/judge.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"

namespace quantscope {
namespace {

constexpr size_t kSamplesToTry = 4;
/// On six trained models, photos move it by 0.17 or more, and by 0.017 at most once divided by 255.
constexpr double kFaint = 0.03;

bool is_image_within_one(const TensorMap::value_type& input) {
  const Tensor& tensor = input.second;
  return tensor.rank() == 4 && is_float(tensor.type()) &&
         std::ranges::all_of(to_vector<float>(tensor), [](float x) { return std::abs(x) <= 1; });
}

/// Up to its first convolution, with the nodes that hold that one's bias.
std::optional<Model> stem_of(const Model& model) {
  const std::vector<Node>& nodes = model.graph.nodes;
  const auto first = std::ranges::find(nodes, "Conv", &Node::op_type);
  if (first == nodes.end()) return std::nullopt;
  const GraphIndex index(model.graph);
  const Node* last = &*first;
  const Node* next = index.sole_reader(last->outputs[0]);
  if (next && is_one_of(next->op_type, {"BatchNormalization", "Add"})) last = next;
  Model stem = model;
  stem.graph = index.extract(std::span(last->outputs).first(1));
  return stem;
}

}  // namespace

std::optional<std::string> warning_of_faint_images(const Model& model, const Samples& samples,
                                                   const Runtime& runtime) {
  std::vector<TensorMap> images;
  while (images.size() < std::min(samples.size(), kSamplesToTry)) {
    const TensorMap& inputs = images.emplace_back(samples.load(images.size()).inputs);
    if (!std::ranges::all_of(inputs, is_image_within_one)) return std::nullopt;
  }
  const std::optional<Model> stem = stem_of(model);
  if (!stem) return std::nullopt;
  const std::string& result = stem->graph.outputs[0];
  double largest = 0;
  try {
    const Runner runner(runtime, *stem, {result}, {});
    for (const TensorMap& inputs : images) {
      TensorMap zeros = inputs;
      for (auto& [name, tensor] : zeros) tensor = Tensor::zeros(tensor.type(), tensor.shape());
      const ErrorSums change = errors_between(Runner::Pass(runner, zeros).get(result),
                                              Runner::Pass(runner, inputs).get(result));
      if (change.reference_energy == 0) return std::nullopt;
      largest = std::max(largest, std::sqrt(change.error_energy / change.reference_energy));
    }
  } catch (const RuntimeError&) {
    return std::nullopt;  // the job itself will say why
  }
  if (largest == 0 || largest > kFaint) return std::nullopt;
  return std::format(
      "The data may be 255 times too small for this model: it moves the first layer, '{}', by only "
      "{:.2g}% from what zeros give. Check --std, or multiply the arrays by 255.",
      result, 100 * largest);
}

}  // namespace quantscope
