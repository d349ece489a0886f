#include "core/align/rows.h"

#include <format>
#include <set>

#include "core/align/channel_factors.h"
#include "core/align/nearest.h"
#include "core/analysis/wording.h"
#include "core/graph/operators.h"

namespace quantscope::align {
namespace {

using PairOf = std::vector<std::optional<size_t>>;

/// The pairs that are reached from a layer along `edges` through layers that have none.
std::vector<size_t> nearest_pairs(const std::vector<Layer>& layers, const PairOf& pair_of,
                                  size_t from, std::vector<size_t> Layer::* edges, size_t most) {
  std::vector<size_t> pairs =
      nearest(layers, from, edges, most, [&](size_t layer) { return pair_of[layer].has_value(); });
  for (size_t& each : pairs) each = *pair_of[each];
  return pairs;
}

/// A pair's layers, after the other steps of the operator that the first of them is a part of.
std::vector<size_t> with_earlier_steps(const std::vector<size_t>& chain,
                                       const std::vector<Layer>& layers) {
  const std::optional<size_t> last = layers[chain[0]].last_step;
  std::set<size_t> all(chain.begin(), chain.end());
  if (!last || !all.contains(*last)) return chain;
  for (std::vector<size_t> open = {chain[0]}; !open.empty();) {
    const Layer& layer = layers[open.back()];
    open.pop_back();
    for (const size_t input : layer.inputs) {
      if (layers[input].last_step == last && all.insert(input).second) open.push_back(input);
    }
  }
  return {all.begin(), all.end()};
}

/// Whether the layer only gives each feature a factor for the matrix products that read it. They
/// are measured with it, and their weights with the factors undone.
bool smooths_an_input(const ProbedModel& model, size_t at) {
  const std::vector<size_t>& readers = model.layers()[at].readers;
  return model.layers()[at].op_type() == "Mul" &&
         constant_factors(model, {&at, 1}).values().size() > 1 && !readers.empty() &&
         std::ranges::all_of(readers, [&](size_t reader) {
           return is_matrix_product(model.layers()[reader].op_type());
         });
}

}  // namespace

const std::string& row_name(const ProbedModel& reference, const LayerPair& pair) {
  const Layer& last = reference.layers()[pair.reference.back()];
  return last.is_input() ? last.tensor : reference.stored(pair.reference.back()).name;
}

size_t pair_of_row(const ProbedModel& reference, const Alignment& alignment, size_t pair) {
  const std::optional<size_t> last =
      reference.layers()[alignment.pairs[pair].reference.back()].last_step;
  return last ? alignment.of_reference[*last].value_or(pair) : pair;
}

LayerResult describe_row(const ProbedModel& reference, const ProbedModel& candidate,
                         const Alignment& alignment, size_t pair, bool joins_steps) {
  const LayerPair& layers = alignment.pairs[pair];
  const std::vector<size_t> steps =
      joins_steps ? with_earlier_steps(layers.reference, reference.layers()) : layers.reference;
  const Layer& head = reference.layers()[steps[0]];
  LayerResult row{.tensor = row_name(reference, layers),
                  .node = head.is_input() ? head.tensor : head.head().label(),
                  .op_type = std::string(head.op_type()),
                  .candidate_tensor = candidate.stored(layers.candidate.back()).name,
                  .method = layers.method,
                  .block = head.block,
                  .role = head.role.empty() ? std::nullopt : std::optional(head.role),
                  .is_auxiliary = head.is_auxiliary};
  // A fused operator's row takes the candidate's type, not that of the last node that it replaces.
  const Layer& counterpart = candidate.layers()[layers.candidate[0]];
  const auto unpaired = [&](size_t input) { return !alignment.of_reference[input]; };
  if (head.kind() != counterpart.kind() && std::ranges::any_of(head.inputs, unpaired)) {
    row.op_type = counterpart.op_type();
  }
  if (steps.size() > layers.reference.size()) row.op_type = head.whole_op_type;
  for (const size_t index : steps) {
    for (const Node* node : reference.layers()[index].nodes) row.nodes.push_back(node->label());
    for (const Node& node : reference.stored(index).quantizer) row.nodes.push_back(node.label());
  }
  for (const size_t input : nearest_pairs(reference.layers(), alignment.of_reference, steps[0],
                                          &Layer::inputs, SIZE_MAX)) {
    row.inputs.push_back(row_name(reference, alignment.pairs[input]));
  }
  row.distribution.shape = reference.probe_of(layers.reference.back()).shape;
  return row;
}

std::vector<Unmatched> unmatched_layers(const ProbedModel& reference, const ProbedModel& candidate,
                                        const Alignment& alignment) {
  std::vector<Unmatched> unmatched;
  for (const Side side : {Side::reference, Side::candidate}) {
    const bool is_reference = side == Side::reference;
    const ProbedModel& model = is_reference ? reference : candidate;
    const PairOf& pair_of = is_reference ? alignment.of_reference : alignment.of_candidate;
    const std::string_view other = name_of(is_reference ? Side::candidate : Side::reference);
    for (size_t i = 0; i < model.layers().size(); ++i) {
      const Layer& layer = model.layers()[i];
      if (pair_of[i] || (layer.last_step && pair_of[*layer.last_step])) continue;
      if (!is_reference && smooths_an_input(model, i)) continue;
      const Probe& probe = model.probe_of(i);
      std::string reason = std::format(
          "the {} has no tensor like this {} {} in its place, under its name or with its values",
          other, layer.op_type(), describe(probe.shape));
      if (!probe.is_numeric) reason = "it is not a tensor of numbers";
      if (probe.is_blocked) reason = "ONNX Runtime saved it in its blocked NCHWc layout";
      if (layer.is_input()) reason = std::format("the {} has no such input", other);
      for (const size_t next : nearest_pairs(model.layers(), pair_of, i, &Layer::readers, 1)) {
        reason += std::format("; it is measured as part of '{}'",
                              row_name(reference, alignment.pairs[next]));
      }
      unmatched.push_back({side, model.stored(i).name, std::move(reason)});
    }
  }
  return unmatched;
}

}  // namespace quantscope::align
