#include "core/passes/affine.h"

#include <cmath>

#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

struct Fold {
  LinearLayer layer;
  Affine affine;
  size_t writer;  ///< of the layer's output
  size_t reader;
};

bool all_are(const std::vector<float>& values, float value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

std::vector<Fold> find_folds(const Graph& graph, const AsAffine& as_affine) {
  const GraphIndex index(graph);
  std::vector<Fold> folds;
  for (const Node& node : graph.nodes) {
    const std::optional<LinearLayer> layer = LinearLayer::of(node, index);
    if (!layer) continue;
    const std::string& output = layer->output(graph);
    if (index.readers(output).size() != 1 || !index.sole_reader(output)) continue;
    const Node& reader = *index.sole_reader(output);
    std::optional<Affine> affine = as_affine(reader, *layer, graph);
    if (!affine || !affine->folds_into(*layer)) continue;
    folds.push_back({*layer, std::move(*affine), index.position(*index.producer(output)),
                     index.position(reader)});
  }
  return folds;
}

}  // namespace

Affine Affine::scaling(std::vector<float> scales) {
  std::vector<float> zeros(scales.size());
  return {std::move(scales), std::move(zeros)};
}

Affine Affine::part(size_t first, size_t count) const {
  const auto cut = [&](const std::vector<float>& all) {
    return std::vector(all.data() + first, all.data() + first + count);
  };
  return {cut(scales), cut(shifts)};
}

bool Affine::folds_into(const LinearLayer& layer) const {
  const auto is_finite = [](float value) { return std::isfinite(value); };
  return scales.size() == layer.matrix().outputs() && std::ranges::all_of(scales, is_finite) &&
         std::ranges::all_of(shifts, is_finite) && (layer.takes_bias() || all_are(shifts, 0));
}

std::optional<Affine> affine_of_batch_norm(const Node& norm, const Graph& graph) {
  if (!norm.is("BatchNormalization") || norm.outputs.size() != 1 ||
      norm.get<int64_t>("training_mode", 0) != 0) {
    return std::nullopt;
  }
  std::vector<std::vector<double>> operands;
  for (size_t i = 1; i <= 4; ++i) {
    const Tensor* constant = graph.constant(norm.input(i));
    if (!constant || constant->rank() != 1) return std::nullopt;
    if (operands.emplace_back(to_vector<double>(*constant)).size() != operands[0].size())
      return std::nullopt;
  }
  Affine affine;
  for (size_t c = 0; c < operands[0].size(); ++c) {
    const double scale = operands[0][c] / std::sqrt(operands[3][c] + norm.get("epsilon", 1e-5F));
    affine.scales.push_back(static_cast<float>(scale));
    affine.shifts.push_back(static_cast<float>(operands[1][c] - scale * operands[2][c]));
  }
  return affine;
}

LayerEditor::LayerEditor(Graph& graph) : graph_(graph), names_(graph) {
  const GraphIndex index(graph);
  for (const auto& constant : graph.constants) {
    if (!index.sole_reader(constant.first)) shared_.insert(constant.first);
  }
}

void LayerEditor::scale_weight(const LinearLayer& layer, const std::vector<float>& per_output,
                               const std::vector<float>& per_input) {
  if (all_are(per_output, 1) && all_are(per_input, 1)) return;
  if (shared_.contains(layer.weight_name(graph_))) layer.own_weight(graph_, names_);
  graph_.constants[layer.weight_name(graph_)] =
      layer.matrix().scale(layer.weight(graph_), per_output, per_input);
}

void LayerEditor::apply(const Affine& affine, const LinearLayer& layer) {
  const auto& [scales, shifts] = affine;
  scale_weight(layer, scales, {});
  if (layer.bias_name(graph_).empty() && all_are(shifts, 0)) return;
  std::vector<float> bias = layer.bias(graph_);
  for (size_t i = 0; i < bias.size(); ++i) bias[i] = bias[i] * scales[i] + shifts[i];
  if (shared_.contains(layer.bias_name(graph_))) layer.own_bias(graph_, names_);
  layer.set_bias(graph_, bias, names_);
}

void LayerEditor::scale_inputs(const std::vector<float>& factors, const LinearLayer& layer) {
  scale_weight(layer, {}, factors);
}

size_t fold_affine(Graph& graph, const AsAffine& as_affine) {
  size_t folded = 0;
  for (auto folds = find_folds(graph, as_affine); !folds.empty();
       folds = find_folds(graph, as_affine)) {
    LayerEditor editor(graph);
    for (const Fold& fold : folds) {
      editor.apply(fold.affine, fold.layer);
      // The reader is left with a name that nothing needs.
      std::swap(graph.nodes[fold.writer].outputs[0], graph.nodes[fold.reader].outputs[0]);
      graph.nodes[fold.reader].inputs.clear();
    }
    drop_unused(graph);
    folded += folds.size();
  }
  return folded;
}

std::optional<LinearLayer> layer_writing(const std::string& tensor, const GraphIndex& index) {
  const Node* writer = index.producer(tensor);
  if (!writer) return std::nullopt;
  std::vector<const Node*> heads = {writer};
  if (writer->is("Add"))
    heads = {index.producer(writer->input(0)), index.producer(writer->input(1))};
  for (const Node* head : heads) {
    const std::optional<LinearLayer> layer = head ? LinearLayer::of(*head, index) : std::nullopt;
    if (layer && layer->output(index.graph()) == tensor) return layer;
  }
  return std::nullopt;
}

}  // namespace quantscope::passes
