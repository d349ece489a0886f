// The policy of `quantize --weights-only`: the nearest codes, then codes that are tuned to the
// samples, and last the runtime's integer kernels if they cost little.

#include "core/search/weight_quantizer.h"

#include <format>

#include "core/base/strings.h"
#include "core/quantize/algorithms/tune_weights.h"
#include "core/quantize/plan_builder.h"
#include "core/quantize/weights_only.h"
#include "core/search/step_log.h"

namespace quantscope::search {
namespace {

/// Integer kernels are several times as fast, which is worth 12% more noise.
constexpr double kAllowanceForSpeedDb = 0.5;
/// MatMulNBits's `accuracy_level` for them.
constexpr int64_t kInt8Inputs = 4;

/// Level 1 tunes the weights of under 8 bits, and higher levels all.
void tune_rounding(EncodedModel& model, const quantize::QuantizeContext& context, StepLog& log) {
  const quantize::EditablePair models = quantize::pair_with_itself(model);
  const Graph& graph = models.graph();
  const GraphIndex index(graph);
  const bool has_table = std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.is("Gather") && models.encoding(node.input(0));
  });
  quantize::QuantPlan plan;
  for (size_t at = 0; at < models.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = models.layers[at].linear;
    if (!linear || !quantize::is_tunable(*linear, index, model.encodings)) continue;
    // Tuned, a head could no longer share the embedding table's codes.
    if (has_table && quantize::is_a_result(linear->output(graph), index)) continue;
    if (context.settings.finetune_level > 1 ||
        bits_of(models.encoding(linear->weight_name(graph))->type) < 8)
      plan.insert({quantize::EditKind::rounding, at});
  }
  if (plan.empty()) return;
  const SampleSet samples =
      quantize::samples_to_tune_on(models.exact, context.split->fitting(), context.host);
  EncodedModel tuned = quantize::PlanBuilder(models, samples, nullptr, context.host).build(plan);
  if (log.record(
          {.name = "round_all_layers",
           .changed = plan.size(),
           .summary = std::format("rounded the weights of {} on {}", counted(plan.size(), "layer"),
                                  counted(samples.size(), "sample"))},
          tuned)) {
    model = std::move(tuned);
    context.remarks.notes.emplace_back(
        "Tuning changes biases on purpose, so a low SQNR of theirs is no fault.");
  }
}

/// The packed weights of matrix products.
struct PackedWeights {
  std::vector<std::string> all;
  std::vector<std::string> but_heads;
};

PackedWeights packed_weights(const EncodedModel& model) {
  const GraphIndex index(model.model.graph);
  PackedWeights weights;
  for (const Node& node : index.graph().nodes) {
    const std::optional<LinearLayer> layer = LinearLayer::of(node, index);
    const auto entry = model.encodings.tensors.find(node.input(1));
    if (!layer || entry == model.encodings.tensors.end() || !entry->second.packing) continue;
    weights.all.push_back(entry->first);
    if (!quantize::is_a_result(layer->output(index.graph()), index))
      weights.but_heads.push_back(entry->first);
  }
  return weights;
}

EncodedModel at_accuracy_level(EncodedModel model, const std::vector<std::string>& weights,
                               int64_t level) {
  for (const std::string& name : weights)
    model.encodings.tensors.at(name).packing.value().accuracy_level = level;
  return model;
}

/// The head often reads a few huge features, and may then be the only layer that int8 harms.
void use_integer_kernels(EncodedModel& model, const PackedWeights& weights, StepLog& log) {
  const auto attempt = [&](const char* name, const std::vector<std::string>& chosen) {
    EncodedModel faster = at_accuracy_level(model, chosen, kInt8Inputs);
    const PassResult step{
        .name = name,
        .changed = chosen.size(),
        .summary = "set accuracy_level to 4 in " + counted(chosen.size(), "layer")};
    const bool stays = !chosen.empty() && log.record(step, faster, kAllowanceForSpeedDb);
    if (stays) model = std::move(faster);
    return stays;
  };
  if (!attempt("use_integer_kernels", weights.all) && weights.but_heads != weights.all)
    attempt("use_them_before_the_head", weights.but_heads);
}

void warn_of_slow_weights(const EncodedModel& model, const PackedWeights& weights,
                          Remarks& remarks) {
  std::vector<std::string> slow;
  std::ranges::copy_if(weights.all, std::back_inserter(slow), [&](const std::string& name) {
    const Encoding& encoding = model.encodings.tensors.at(name);
    return bits_of(encoding.type) == 8 && !encoding.rounds_input_to_int8();
  });
  const auto elements_of = [&](const std::vector<std::string>& names) {
    size_t count = 0;
    for (const std::string& name : names) count += model.model.graph.constants.at(name).size();
    return count;
  };
  // Decoding a classifier's small head takes no time to speak of.
  constexpr size_t kNegligibleOneIn = 100;
  if (kNegligibleOneIn * elements_of(slow) <= elements_of(weights.all)) return;
  remarks.warnings.push_back(std::format(
      "The model may be several times slower than the float one: ONNX Runtime decodes 8-bit blocks "
      "in every run unless their layer rounds its input to int8, and these do not: {}. For speed, "
      "add --accuracy-level 4, which costs accuracy, or for a head --head float, which costs size.",
      first_few(slow)));
}

}  // namespace

EncodedModel quantize_weights_only(Model model, const quantize::QuantizeContext& context,
                                   const Evaluator* evaluator) {
  context.host.progress.report("Encoding the weights", 0, 0);
  EncodedModel encoded =
      quantize::encode_weights_only(std::move(model), context.settings, context.host.workers);
  const size_t weights = encoded.encodings.tensors.size();
  if (weights == 0) return encoded;
  const PackedWeights packed = packed_weights(encoded);
  const std::optional<int64_t> level = context.settings.accuracy_level;
  if (level) encoded = at_accuracy_level(std::move(encoded), packed.all, *level);
  StepLog log(context.steps, evaluator);
  log.record({.name = "encode_weights",
              .changed = weights,
              .summary = "gave " + counted(weights, "weight") + " the nearest codes"},
             encoded);
  if (evaluator) {
    if (context.settings.finetune_level > 0) tune_rounding(encoded, context, log);
    if (!level) use_integer_kernels(encoded, packed, log);
  } else {
    context.remarks.notes.emplace_back("Without --data, the rounding was not tuned.");
  }
  warn_of_slow_weights(encoded, packed, context.remarks);
  return encoded;
}

}  // namespace quantscope::search
