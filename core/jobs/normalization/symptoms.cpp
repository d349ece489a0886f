#include "core/jobs/normalization/symptoms.h"

#include <cmath>
#include <format>

#include "core/analysis/wording.h"
#include "core/graph/graph_index.h"
#include "core/graph/operators.h"
#include "core/run/parts.h"
#include "core/run/runner.h"
#include "core/stats/tensor_errors.h"
#include "core/targets/scales.h"
#include "core/tensor/convert.h"

namespace quantscope::jobs {
namespace {

/// Images within ±`limit` are too small if they move the first layer by less than `change`.
struct SmallInputLimits {
  float limit;
  double change;
};

/// On six trained models, photos move the first layer by 0.17 or more of its result for zeros, and
/// by 0.017 at most once divided by 255. ImageNet's normalization leaves them 4 times that.
constexpr SmallInputLimits kClearlyTooSmall = {1, 0.03};
constexpr SmallInputLimits kLikelyTooSmall = {3, 0.1};
/// A ReLU6 is saturated if this share of its input lies at over so many times its limit.
constexpr double kSaturatedShare = 0.2;
constexpr float kFarBeyondClamp = 8;
/// A normalized first layer gives values of about 1, and trained logits span under about 60.
constexpr float kLargeActivation = 30;
constexpr double kAbsurdLogitSpan = 150;

/// The result of its first convolution, with the nodes that hold that one's bias.
std::optional<std::string> stem_of(const GraphIndex& index) {
  const std::vector<Node>& nodes = index.graph().nodes;
  const auto first = std::ranges::find(nodes, "Conv", &Node::op_type);
  if (first == nodes.end()) return std::nullopt;
  const Node* next = index.sole_reader(first->outputs[0]);
  return (next && is_one_of(next->op_type, {"BatchNormalization", "Add"}) ? *next : *first)
      .outputs[0];
}

std::optional<float> upper_limit(const Node* node, const Graph& graph) {
  if (!node || !node->is("Clip")) return std::nullopt;
  const Tensor* given = graph.constant(node->input(2));
  const float limit =
      given && given->size() == 1 ? to_vector<float>(*given)[0] : node->get("max", 0.0F);
  return limit > 0 ? std::optional(limit) : std::nullopt;
}

/// What goes into its last Softmax, or an output that is called logits.
std::optional<std::string> logits_of(const GraphIndex& index) {
  for (const std::string& output : index.graph().outputs) {
    const Node* node = index.producer(output);
    while (node && reshapes(node->op_type)) node = index.producer(node->input(0));
    if (node && is_one_of(node->op_type, {"Softmax", "LogSoftmax"})) return node->input(0);
    if (output.find("logit") != std::string::npos) return output;
  }
  return std::nullopt;
}

/// One tensor for each sample. Empty if the runtime fails: the job itself will say why.
std::vector<Tensor> values_of(const std::string& tensor, const Model& model,
                              const GraphIndex& index, std::span<const TensorMap> samples,
                              const Runtime& runtime) {
  const Model part = part_of(model, index, std::span(&tensor, 1), {});
  std::vector<Tensor> values;
  try {
    const Runner runner(runtime, part, {tensor}, {});
    for (const TensorMap& inputs : samples)
      values.push_back(convert(Runner::Pass(runner, inputs).get(tensor), ElementType::float32));
  } catch (const RuntimeError&) {
    return {};
  }
  return values;
}

double share_above(float limit, std::span<const Tensor> tensors) {
  double sum = 0;
  for (const Tensor& tensor : tensors) {
    const auto above =
        std::ranges::count_if(tensor.values<float>(), [&](float x) { return x > limit; });
    sum += static_cast<double>(above) / static_cast<double>(std::max<size_t>(tensor.size(), 1));
  }
  return tensors.empty() ? 0 : sum / static_cast<double>(tensors.size());
}

bool holds_images_within(float limit, const TensorMap& inputs) {
  return std::ranges::all_of(inputs, [=](const TensorMap::value_type& input) {
    const Tensor& tensor = input.second;
    return tensor.rank() == 4 && is_float(tensor.type()) &&
           std::ranges::all_of(to_vector<float>(tensor),
                               [=](float x) { return std::abs(x) <= limit; });
  });
}

/// A trained first layer's result differs from its result for zeros by about as much as it is
/// large. If an image hardly moves it, the biases were made for larger values.
std::optional<std::string> symptom_of_small_input(SmallInputLimits limits, const std::string& stem,
                                                  const Model& model, const GraphIndex& index,
                                                  std::span<const TensorMap> samples,
                                                  const Runtime& runtime) {
  const auto is_small = [&](const TensorMap& inputs) {
    return holds_images_within(limits.limit, inputs);
  };
  if (!std::ranges::all_of(samples, is_small)) return std::nullopt;
  std::vector<TensorMap> pairs;
  for (const TensorMap& inputs : samples) {
    for (auto& [name, tensor] : pairs.emplace_back(inputs))
      tensor = Tensor::zeros(tensor.type(), tensor.shape());
    pairs.push_back(inputs);
  }
  const std::vector<Tensor> results = values_of(stem, model, index, pairs, runtime);
  double largest = 0;
  for (size_t i = 0; i < results.size(); i += 2) {
    const ErrorSums change = errors_between(results[i], results[i + 1]);
    if (change.reference_energy == 0) return std::nullopt;
    largest = std::max(largest, std::sqrt(change.error_energy / change.reference_energy));
  }
  if (largest == 0 || largest > limits.change) return std::nullopt;
  return std::format(
      "the data may be 255 times too small, as it moves the first layer, '{}', by only {:.2g}% "
      "from what zeros give",
      stem, 100 * largest);
}

}  // namespace

std::optional<std::string> clear_symptom(const Model& model, std::span<const TensorMap> samples,
                                         const Runtime& runtime) {
  const GraphIndex index(model.graph);
  const std::optional<std::string> stem = stem_of(index);
  if (!stem) return std::nullopt;
  if (auto symptom =
          symptom_of_small_input(kClearlyTooSmall, *stem, model, index, samples, runtime))
    return symptom;
  const std::optional<float> limit = upper_limit(index.sole_reader(*stem), model.graph);
  if (!limit) return std::nullopt;
  const double share =
      share_above(kFarBeyondClamp * *limit, values_of(*stem, model, index, samples, runtime));
  if (share < kSaturatedShare) return std::nullopt;
  return std::format(
      "the data may be far too large, as {} of the first layer, '{}', lies far beyond its clamp at "
      "{}",
      percent(share), *stem, *limit);
}

std::optional<std::string> likely_symptom(const Model& model, std::span<const TensorMap> samples,
                                          const Runtime& runtime) {
  const GraphIndex index(model.graph);
  if (const std::optional<std::string> stem = stem_of(index)) {
    if (auto symptom =
            symptom_of_small_input(kLikelyTooSmall, *stem, model, index, samples, runtime))
      return symptom;
    const double share =
        share_above(kLargeActivation, values_of(*stem, model, index, samples, runtime));
    if (share >= kSaturatedShare / 2)
      return std::format("{} of the first layer, '{}', is above {}", percent(share), *stem,
                         kLargeActivation);
  }
  const std::optional<std::string> logits = logits_of(index);
  if (!logits) return std::nullopt;
  for (const Tensor& values : values_of(*logits, model, index, samples.first(1), runtime)) {
    const auto [least, most] = targets::bounds_of(values);
    if (most - least > kAbsurdLogitSpan)
      return std::format("the logits run from {:.0f} to {:.0f}", least, most);
  }
  return std::nullopt;
}

}  // namespace quantscope::jobs
