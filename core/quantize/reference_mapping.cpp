#include "core/quantize/reference_mapping.h"

#include <cmath>

#include "core/align/input_bridge.h"
#include "core/align/rows.h"
#include "core/align/weight_scale.h"
#include "core/encodings/constants.h"
#include "core/graph/operators.h"
#include "core/metrics/output_tally.h"
#include "core/passes/simplify.h"
#include "core/run/failures.h"
#include "core/samples/sample_order.h"
#include "core/targets/clamps.h"

namespace quantscope::quantize {
namespace {

constexpr Range kUnbounded = {-INFINITY, INFINITY};

void probe(align::ProbedModel& model, const TensorMap& inputs, const Sample& sample,
           const Host& host) {
  blaming(model.model(), sample.name,
          [&] { model.probe(host.runtime, inputs, {.segment_bytes = host.tensor_memory / 4}); });
}

/// What the clamps that end in `tensor` leave of its values.
Range bounds_at(std::string tensor, const GraphIndex& index) {
  Range bounds = kUnbounded;
  for (const Node* node = index.producer(tensor);
       node && (clamps(node->op_type) || node->is("Identity")); node = index.producer(tensor)) {
    const Range own =
        node->is("Identity") ? kUnbounded : clamp_bounds(*node, index).value_or(kUnbounded);
    bounds = {std::max(bounds.min, own.min), std::min(bounds.max, own.max)};
    tensor = node->input(0);
  }
  return bounds;
}

/// Returns whether every pair had its constants to give.
bool take_constants(const align::ProbedModel& reference, const align::ProbedModel& lifted,
                    const align::Alignment& alignment, TensorMap& constants) {
  const std::vector<align::Rescaling> rescaling =
      align::find_rescaling(reference, lifted, alignment, nullptr);
  bool is_complete = true;
  for (size_t at = 0; at < alignment.pairs.size(); ++at) {
    const align::LayerPair& pair = alignment.pairs[at];
    const Layer& head = reference.layers()[pair.reference[0]];
    const bool is_alike = std::ranges::equal(
        pair.reference, pair.candidate, {}, [&](size_t r) { return reference.layers()[r].kind(); },
        [&](size_t c) { return lifted.layers()[c].kind(); });
    const bool is_plain =
        is_alike && rescaling[at].gains.empty() && rescaling[at].weight_inputs.empty();
    const std::vector<std::string> names = align::trained_weights(lifted, pair.candidate);
    if (!is_plain && (align::is_folded(reference, lifted, pair) ||
                      head.kind() != lifted.layers()[pair.candidate[0]].kind())) {
      is_complete &= names.empty();
      continue;
    }
    const size_t originals = align::trained_weights(reference, pair.reference).size();
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string& name = lifted.lifted().stored.at(names[i]).name;
      const Tensor* present = lifted.model().graph.constant(name);
      if (!present) continue;
      if (const std::optional<align::WeightPair> weights =
              align::pair_weights(reference, lifted, pair, i)) {
        Tensor values = weights->reference.values();
        if (!is_plain)
          values = align::WeightScale(head, i, values.shape(), rescaling[at]).to_candidate(values);
        constants.emplace(name, weights->as_candidate(values));
      } else if (i == 1 && originals == 1 && multiplies_matrices(head.op_type())) {
        // A bias that was added to correct the weights' rounding.
        constants.emplace(name, Tensor::zeros(ElementType::float32, present->shape()));
      }
    }
  }
  return is_complete;
}

/// For those that no layer reads as they are, as ONNX Runtime's quantizer names them.
void take_constants_by_name(const Graph& reference, const Graph& lifted, TensorMap& constants) {
  constexpr std::string_view kSuffix = "_quantized";
  for (const auto& [name, present] : lifted.constants) {
    if (!name.ends_with(kSuffix) || present.type() != ElementType::float32) continue;
    const Tensor* original = reference.constant(name.substr(0, name.size() - kSuffix.size()));
    if (original && original->type() == present.type() && original->shape() == present.shape()) {
      constants.emplace(name, *original);
    }
  }
}

}  // namespace

ReferenceMapping map_to_reference(const Model& reference, const EncodedModel& lifted,
                                  const Sample& sample, const Host& host) {
  // Without the clamps that its quantizers stood in for, its values would be like no other's.
  EncodedModel clamped = lifted;
  targets::restore_clamps(clamped);
  const align::InputBridge bridge(reference, clamped.model);
  const TensorMap inputs = bridge.for_candidate(sample.inputs);
  align::ProbedModel theirs(reference, sample.inputs);
  align::ProbedModel ours(std::move(clamped.model), inputs);
  run_together(host.workers, host.workers.count(),
               {[&] { probe(theirs, sample.inputs, sample, host); },
                [&] { probe(ours, inputs, sample, host); }});
  const align::Alignment alignment = align::align(theirs, ours, bridge.pairs());

  ReferenceMapping mapping;
  std::vector<Unmatched> ignored;
  mapping.outputs = align::pair_outputs(theirs, ours, alignment, ignored);
  mapping.task_evidence = align::task_evidence_of(theirs, mapping.outputs);
  const GraphIndex their_index(theirs.model().graph);
  const GraphIndex our_index(lifted.model.graph);
  for (size_t at = 0; at < alignment.pairs.size(); ++at) {
    const align::LayerPair& pair = alignment.pairs[at];
    mapping.rows.push_back(align::describe_row(theirs, ours, alignment, at));
    for (const size_t layer : pair.candidate) {
      mapping.row_of.emplace(ours.layers()[layer].tensor, at);
      mapping.row_of.emplace(ours.stored(layer).name, at);
    }
    const std::string& tensor = ours.layers()[pair.candidate.back()].tensor;
    const Range wanted = bounds_at(theirs.layers()[pair.reference.back()].tensor, their_index);
    const Range present = bounds_at(tensor, our_index);
    if (our_index.producer(tensor) && (wanted.min > present.min || wanted.max < present.max)) {
      mapping.clamps.emplace(tensor, wanted);
    }
  }

  if (!take_constants(theirs, ours, alignment, mapping.constants)) {
    // What the other tool folded, ours does too.
    Model simple = reference;
    blaming(reference, "of its constants", [&] { return passes::simplify(simple, host.runtime); });
    align::ProbedModel folded(std::move(simple), sample.inputs);
    probe(folded, sample.inputs, sample, host);
    take_constants(folded, ours, align::align(folded, ours, bridge.pairs()), mapping.constants);
  }
  take_constants_by_name(reference.graph, lifted.model.graph, mapping.constants);
  return mapping;
}

}  // namespace quantscope::quantize
