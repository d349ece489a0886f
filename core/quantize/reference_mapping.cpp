#include "core/quantize/reference_mapping.h"

#include <cmath>

#include "core/align/fused_weights.h"
#include "core/align/rows.h"
#include "core/align/weight_scale.h"
#include "core/graph/constants.h"
#include "core/graph/operators.h"
#include "core/metrics/output_tally.h"
#include "core/passes/simplify.h"
#include "core/run/failures.h"

namespace quantscope::quantize {
namespace {

constexpr Range kUnbounded = {-INFINITY, INFINITY};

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

/// Finds the tensors of the candidate's layers in the decoded model.
class DecodedNames {
 public:
  DecodedNames(const align::ProbedModel& candidate, const Graph& decoded) : index_(decoded) {
    const std::vector<std::string>& origins = candidate.lifted().graph.outputs;
    for (size_t i = 0; i < origins.size(); ++i) as_output_.emplace(origins[i], decoded.outputs[i]);
  }

  const GraphIndex& index() const { return index_; }

  /// A node that writes an output through a quantizer writes it directly once that is gone. A
  /// conversion that decoding added behind the node does not count.
  std::string result(const std::string& tensor) const {
    const auto output = as_output_.find(tensor);
    const std::string& name =
        index_.producer(tensor) || output == as_output_.end() ? tensor : output->second;
    const Node* writer = index_.producer(name);
    const bool is_added = writer && (writer->is("Cast") || writer->is("QuantizeLinear")) &&
                          index_.producer(writer->input(0));
    return is_added ? writer->input(0) : name;
  }

  /// The float32 constant that one of these layers reads as `operand`, or else an empty name.
  std::string constant(const align::ProbedModel& candidate, std::span<const size_t> layers,
                       const std::string& operand) const {
    for (const size_t layer : layers) {
      if (candidate.layers()[layer].is_input()) continue;
      const Node& head = candidate.layers()[layer].head();
      const Node* own = index_.producer(result(head.outputs[0]));
      const auto place = std::ranges::find(head.inputs, operand);
      if (!own || own->op_type == "Identity" || place == head.inputs.end()) continue;
      auto position = static_cast<size_t>(place - head.inputs.begin());
      // Decoding gives a fused product's bias an Add of its own.
      if (own->is("Add") && head.op_type == "MatMul") {
        if (position == 1) own = index_.producer(own->input(0));
        position = 1;
      }
      std::string name = own->input(position);
      for (const Node* node = index_.producer(name);
           node && (node->is("Identity") || node->is("Cast")); node = index_.producer(name))
        name = node->input(0);
      const Tensor* values = index_.graph().constant(name);
      if (values && values->type() == ElementType::float32) return name;
    }
    return "";
  }

 private:
  GraphIndex index_;
  ByName<std::string> as_output_;
};

/// Those of an operator such as Attention, which stands for several of the reference's layers.
TensorMap fused_constants(const align::ProbedModel& reference, const align::ProbedModel& candidate,
                          const align::Alignment& alignment, const DecodedNames& decoded) {
  TensorMap constants;
  for (const align::LayerPair& pair : alignment.pairs) {
    for (const auto& fused : align::pair_fused_weights(reference, candidate, alignment, pair)) {
      const std::string name = decoded.constant(candidate, pair.candidate, fused.operand);
      if (!name.empty()) constants.emplace(name, fused.reference_values());
    }
  }
  return constants;
}

/// Whether the candidate has the reference's layers, and then multiplies their result by constants.
bool has_factors_behind(const align::ProbedModel& reference, const align::ProbedModel& candidate,
                        const align::LayerPair& pair) {
  const size_t shared = pair.reference.size();
  const auto kind_in_reference = [&](size_t layer) { return reference.layers()[layer].kind(); };
  const auto kind_in_candidate = [&](size_t layer) { return candidate.layers()[layer].kind(); };
  const auto scales = [](std::string_view kind) { return is_one_of(kind, {"Mul", "Div"}); };
  const std::span<const size_t> own = pair.candidate;
  return own.size() > shared && std::ranges::none_of(pair.reference, scales, kind_in_reference) &&
         std::ranges::equal(pair.reference, own.first(shared), {}, kind_in_reference,
                            kind_in_candidate) &&
         std::ranges::all_of(own.subspan(shared), scales, kind_in_candidate);
}

/// Returns whether every pair had its constants to give.
bool take_constants(const align::ProbedModel& reference, const align::ProbedModel& candidate,
                    const align::Alignment& alignment,
                    std::span<const align::Rescaling> all_rescaling, const DecodedNames& decoded,
                    TensorMap& constants) {
  constants.merge(fused_constants(reference, candidate, alignment, decoded));
  bool is_complete = true;
  for (size_t at = 0; at < alignment.pairs.size(); ++at) {
    align::LayerPair pair = alignment.pairs[at];
    align::Rescaling rescaling = all_rescaling[at];
    // The candidate keeps its factors, so the reference's weights and bias are divided by them.
    if (has_factors_behind(reference, candidate, pair)) {
      pair.candidate.resize(pair.reference.size());
      rescaling.gains = rescaling.weight_outputs;
    }
    const Layer& head = reference.layers()[pair.reference[0]];
    const bool is_alike = std::ranges::equal(
        pair.reference, pair.candidate, {}, [&](size_t r) { return reference.layers()[r].kind(); },
        [&](size_t c) { return candidate.layers()[c].kind(); });
    const bool is_plain = is_alike && rescaling.gains.empty() && rescaling.weight_inputs.empty();
    const std::vector<std::string> names = align::trained_weights(candidate, pair.candidate);
    if (!is_plain && (align::is_folded(reference, candidate, pair) ||
                      head.kind() != candidate.layers()[pair.candidate[0]].kind())) {
      is_complete &= names.empty();
      continue;
    }
    const size_t originals = align::trained_weights(reference, pair.reference).size();
    for (size_t i = 0; i < names.size(); ++i) {
      const std::string name = decoded.constant(candidate, pair.candidate, names[i]);
      const Tensor* present = decoded.index().graph().constant(name);
      if (!present) continue;
      if (const std::optional<align::WeightPair> weights =
              align::pair_weights(reference, candidate, pair, i)) {
        Tensor values = weights->reference.values();
        if (!is_plain)
          values = align::WeightScale(head, i, values.shape(), rescaling).to_candidate(values);
        // Decoding turns a quantized LSTM's weights back.
        if (head.op_type() != "LSTM") values = weights->as_candidate(values);
        if (values.shape() == present->shape()) constants.emplace(name, std::move(values));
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

ReferenceMapping map_to_reference(const align::ModelPair& pair, const Model& original,
                                  const EncodedModel& decoded, const Sample& sample,
                                  const Host& host) {
  const align::ProbedModel& reference = pair.reference;
  const align::ProbedModel& candidate = pair.candidate;
  ReferenceMapping mapping;
  std::vector<Unmatched> ignored;
  mapping.outputs = align::pair_outputs(reference, candidate, pair.alignment, ignored);
  mapping.task_evidence = align::task_evidence_of(reference, mapping.outputs);

  const GraphIndex reference_index(reference.model().graph);
  const DecodedNames names(candidate, decoded.model.graph);
  std::vector<size_t> row_at(pair.alignment.pairs.size());
  for (size_t at = 0; at < row_at.size(); ++at) {
    if (align::pair_of_row(reference, pair.alignment, at) != at) continue;
    row_at[at] = mapping.rows.size();
    mapping.rows.push_back(align::describe_row(reference, candidate, pair.alignment, at, true));
  }
  for (size_t at = 0; at < row_at.size(); ++at) {
    const align::LayerPair& layers = pair.alignment.pairs[at];
    for (const size_t layer : layers.candidate) {
      mapping.row_of.emplace(names.result(candidate.layers()[layer].tensor),
                             row_at[align::pair_of_row(reference, pair.alignment, at)]);
    }
    const std::string tensor = names.result(candidate.layers()[layers.candidate.back()].tensor);
    if (!names.index().producer(tensor) || decoded.encodings.opaque.contains(tensor)) continue;
    const Range wanted =
        bounds_at(reference.layers()[layers.reference.back()].tensor, reference_index);
    const Range present = bounds_at(tensor, names.index());
    if (wanted.min > present.min || wanted.max < present.max)
      mapping.clamps.emplace(tensor, wanted);
  }

  if (!take_constants(reference, candidate, pair.alignment, pair.rescaling, names,
                      mapping.constants)) {
    // What the other tool folded, ours does too.
    Model simple = original;
    blaming(simple, "of its constants", [&] { return passes::simplify(simple, host.runtime); });
    align::ProbedModel folded(std::move(simple), sample.inputs);
    blaming(folded.model(), sample.name, [&] {
      folded.probe(host.runtime, sample.inputs, {.segment_bytes = host.tensor_memory / 4});
    });
    const align::Alignment alignment = align::align(folded, candidate, pair.inputs);
    take_constants(folded, candidate, alignment,
                   align::find_rescaling(folded, candidate, alignment, nullptr), names,
                   mapping.constants);
  }
  take_constants_by_name(reference.model().graph, decoded.model.graph, mapping.constants);
  return mapping;
}

}  // namespace quantscope::quantize
