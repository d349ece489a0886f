// Moves fix positions until a DPU can make every shift between them, by the `dpu` target's rules:
// both sides of a Concat, pool, Pad or Slice take the coarsest position, and then come the limits
// of Add, Sub, Mul, Conv, Gemm, their biases, HardSigmoid and Swish. A weight or bias whose
// position moves is rounded again, and so keeps its values.
//
// A scale is 2^−position. A node is left alone unless all its operands and its result are
// quantized.

#include <cmath>

#include "core/base/strings.h"
#include "core/passes/corrections.h"
#include "core/passes/encoded.h"
#include "core/passes/passes.h"
#include "core/targets/import.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"
#include "core/targets/target_file.h"

namespace quantscope::passes {
namespace {

/// To the chip, a pool with the Pad before it and the correction after it is one layer.
void join_chip_layers(EncodedModel& model) {
  Graph& graph = model.model.graph;
  const Graph before = graph;
  const GraphIndex index(before);
  const auto is_encoded = [&](const std::string& name) {
    return model.encodings.tensors.contains(name);
  };
  for (const Node& node : before.nodes) {
    Node& joined = graph.nodes[index.position(node)];
    const Node* source = index.producer(node.input(0));
    if (node.op_type.ends_with("AveragePool") && source && !is_encoded(node.input(0)))
      joined.inputs[0] = source->input(0);
    if (const Node* mul = is_encoded(node.outputs[0]) ? nullptr : correction_after(node, index))
      std::swap(joined.outputs[0], graph.nodes[index.position(*mul)].outputs[0]);
  }
}

void warn_of_other_scales(const EncodedContext& edited) {
  size_t others = 0;
  for (const auto& [name, encoding] : edited.encoded.encodings.tensors) {
    const double scale = targets::scale_of(encoding);
    if (!encoding.per_tensor() ||
        std::abs(std::ldexp(scale, targets::position_of(scale)) - 1) > targets::kSameScale)
      ++others;
  }
  if (others == 0) return;
  edited.context.outcome.warnings.push_back(
      "The model is not XINT8, as the scale is not one power of two for " +
      counted(others, "tensor") + ". 'quantscope audit --target dpu --fix' converts it.");
}

void adjust(const EncodedContext& edited) {
  warn_of_other_scales(edited);
  targets::Target dpu = targets::load_target("dpu", edited.context.host.files);
  dpu.tied = {"Concat", "MaxPool", "AveragePool", "GlobalAveragePool", "Pad", "Slice"};
  targets::give_products_own_constants(edited.encoded);
  EncodedModel on_chip = edited.encoded;
  join_chip_layers(on_chip);

  targets::EncodingChangeLog change_log(on_chip, dpu);
  targets::tie_scales(change_log);
  targets::limit_shifts(change_log);
  targets::limit_bias_shifts(change_log);
  change_log.round_constants();
  for (const AuditEntry& entry : change_log.entries()) {
    edited.context.outcome.did({"moved", "fix position"}, entry.tensor);
    edited.context.outcome.notes.push_back("'" + entry.tensor + "': " + entry.rule + ".");
  }
  edited.encoded.encodings = on_chip.encodings;
  edited.graph().constants = on_chip.model.graph.constants;
}

}  // namespace

Pass xint8_adjust() {
  return {.name = "xint8_adjust",
          .summary = "Moves power-of-two scales until a DPU can make the shifts between them.",
          .looks_for = "fix position that breaks a DPU's rules",
          .stage = Stage::quantized_model,
          .effect = Effect::changes_function,
          .prepare = always(on_encodings(adjust))};
}

}  // namespace quantscope::passes
