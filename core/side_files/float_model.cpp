#include "core/side_files/float_model.h"

#include <algorithm>

#include "core/graph/edit.h"
#include "core/side_files/formats.h"

namespace quantscope::side_files {
namespace {

bool fits(const EncodedModel& encoded, const Graph& given) {
  const Graph& graph = encoded.model.graph;
  // Some targets' scales are pinned with Clips.
  const auto clips = [](const Graph& each) {
    return std::ranges::count(each.nodes, "Clip", &Node::op_type);
  };
  const auto has_same_codes = [&](const auto& entry) {
    const auto& [name, encoding] = entry;
    const Tensor* ours = graph.constant(name);
    const Tensor* theirs = given.constant(name);
    return !ours || (theirs && theirs->type() == ours->type() && theirs->shape() == ours->shape() &&
                     nearest_codes(*theirs, encoding) == nearest_codes(*ours, encoding));
  };
  return clips(graph) <= clips(given) &&
         std::ranges::all_of(encoded.encodings.tensors, has_same_codes);
}

}  // namespace

std::optional<Model> float_model_for(const EncodedModel& encoded, const Model& given) {
  if (fits(encoded, given.graph)) return std::nullopt;
  Model model = encoded.model;
  Graph& graph = model.graph;
  // The weights get the names that they have in the side file.
  Names names(graph);
  ByName<std::string> renamed;
  for (const auto& [name, constant] : encoded.model.graph.constants) {
    if (!name.ends_with(kCodesSuffix) || !encoded.encodings.tensors.contains(name)) continue;
    const std::string plain = name.substr(0, name.size() - kCodesSuffix.size());
    if (names.fresh(plain) != plain) continue;
    graph.constants.emplace(plain, constant);
    renamed.emplace(name, plain);
  }
  for (Node& node : graph.nodes) redirect_reads(node, renamed);
  drop_unused(graph);
  return model;
}

}  // namespace quantscope::side_files
