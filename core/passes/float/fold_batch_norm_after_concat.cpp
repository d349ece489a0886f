// BatchNormalization(Concat(layers)): the Concat alone. Each layer takes the scales and shifts of
// its own channels, as in fold_batch_norm.
//
// The Concat must join channels, and nothing else may read it or any of the layers.

#include <algorithm>

#include "core/passes/affine.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"

namespace quantscope::passes {
namespace {

using Shares = std::vector<std::pair<LinearLayer, Affine>>;

/// Each layer with its part of the normalization, or else why there is no such thing.
std::variant<Shares, std::string> shares_of(const Node& norm, const Node& concat,
                                            const GraphIndex& index) {
  const Graph& graph = index.graph();
  const std::optional<Affine> affine = affine_of_batch_norm(norm, graph);
  if (!affine) return "it is in training mode, or its parameters are not constant";
  if (!index.sole_reader(norm.input(0))) return "the Concat has other readers";
  Shares shares;
  size_t first = 0;
  for (const std::string& input : concat.inputs) {
    const std::optional<LinearLayer> layer = layer_writing(input, index);
    if (!layer || layer->channel_axis() != 1)
      return "not all that is joined comes from a Conv, ConvTranspose or Gemm that can take it";
    if (resolve_axis(concat.get<int64_t>("axis", 1), layer->weight(graph).rank()) != 1U)
      return "the Concat does not join channels";
    if (!index.sole_reader(input) || std::ranges::count(concat.inputs, input) > 1)
      return "a layer before the Concat has other readers";
    const size_t count = layer->matrix().outputs();
    if (first + count > affine->scales.size() || !affine->part(first, count).folds_into(*layer))
      return "its channels or values do not suit the layers before it";
    shares.emplace_back(*layer, affine->part(first, count));
    first += count;
  }
  return shares;
}

void fold_norms_after_concats(const PassContext& context) {
  Graph& graph = context.model.graph;
  read_constants_directly(graph);
  const Graph before = graph;
  const GraphIndex index(before);
  LayerEditor editor(graph);
  NameSet folded;
  for (Node& norm : graph.nodes) {
    const Node* concat = norm.is("BatchNormalization") ? index.producer(norm.input(0)) : nullptr;
    if (!concat || !concat->is("Concat")) continue;
    const auto shares = shares_of(norm, *concat, index);
    if (const auto* why_not = std::get_if<std::string>(&shares)) {
      context.outcome.left(norm.label(), *why_not);
      continue;
    }
    for (const auto& [layer, affine] : std::get<Shares>(shares)) editor.apply(affine, layer);
    context.outcome.did({"folded", "BatchNormalization node"}, norm.label());
    // The Concat gives the normalization's values now, and so takes over its tensor.
    graph.nodes[index.position(*concat)].outputs = norm.outputs;
    norm = {"", "Identity", "", norm.outputs, concat->outputs};
    folded.insert(concat->outputs[0]);
  }
  drop_identities(graph, folded);
}

}  // namespace

Pass fold_batch_norm_after_concat() {
  return {
      .name = "fold_batch_norm_after_concat",
      .summary = "Folds a BatchNormalization that follows a Concat into the layers before that.",
      .looks_for = "BatchNormalization after a Concat",
      .prepare = always(in_every_graph(fold_norms_after_concats))};
}

}  // namespace quantscope::passes
