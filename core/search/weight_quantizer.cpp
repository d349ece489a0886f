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
          tuned))
    model = std::move(tuned);
}

void use_integer_kernels(EncodedModel& model, StepLog& log) {
  EncodedModel faster = model;
  size_t layers = 0;
  for (const Node& node : faster.model.graph.nodes) {
    const auto weight = faster.encodings.tensors.find(node.input(1));
    if (!node.is("MatMul") || weight == faster.encodings.tensors.end()) continue;
    if (std::optional<Packing>& packing = weight->second.packing) {
      packing->accuracy_level = kInt8Inputs;
      ++layers;
    }
  }
  if (layers > 0 &&
      log.record({.name = "use_integer_kernels",
                  .changed = layers,
                  .summary = "set accuracy_level to 4 in " + counted(layers, "layer")},
                 faster, kAllowanceForSpeedDb))
    model = std::move(faster);
}

}  // namespace

EncodedModel quantize_weights_only(Model model, const quantize::QuantizeContext& context,
                                   const Evaluator* evaluator) {
  context.host.progress.report("Encoding the weights", 0, 0);
  EncodedModel encoded =
      quantize::encode_weights_only(std::move(model), context.settings, context.host.workers);
  const size_t weights = encoded.encodings.tensors.size();
  if (weights == 0) return encoded;
  StepLog log(context.steps, evaluator);
  log.record({.name = "encode_weights",
              .changed = weights,
              .summary = "gave " + counted(weights, "weight") + " the nearest codes"},
             encoded);
  if (!evaluator) {
    context.remarks.notes.emplace_back(
        "Without --data, the rounding was not tuned, and the products compute in float.");
    return encoded;
  }
  if (context.settings.finetune_level > 0) tune_rounding(encoded, context, log);
  use_integer_kernels(encoded, log);
  return encoded;
}

}  // namespace quantscope::search
