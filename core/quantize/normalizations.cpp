// Spelled out, it is  d / Sqrt(ReduceMean(d²) + ε),  where d is x or x − ReduceMean(x).

#include "core/quantize/normalizations.h"

namespace quantscope::quantize {
namespace {

const Node* producer_of(const GraphIndex& index, const std::string& tensor, std::string_view op) {
  const Node* node = index.producer(tensor);
  return node && node->is(op) ? node : nullptr;
}

std::optional<Normalization> ending_in(const Node& root, const GraphIndex& index) {
  const Node* add = producer_of(index, root.input(0), "Add");
  if (!add) return std::nullopt;
  const Node* mean = producer_of(index, add->input(0), "ReduceMean");
  if (!mean) mean = producer_of(index, add->input(1), "ReduceMean");
  const Node* square = mean ? index.producer(mean->input(0)) : nullptr;
  if (!square ||
      !(square->is("Pow") || (square->is("Mul") && square->input(0) == square->input(1)))) {
    return std::nullopt;
  }

  Normalization found{square->input(0), {square, mean, add, &root}};
  std::ranges::copy(index.readers(root.outputs[0]), std::back_inserter(found.nodes));
  const Node* centre = producer_of(index, found.input, "Sub");
  if (const Node* level = centre ? producer_of(index, centre->input(1), "ReduceMean") : nullptr) {
    found.input = centre->input(0);
    found.nodes.push_back(level);
    // Some exporters subtract twice: for the variance, and for the result.
    std::ranges::copy(index.readers(level->outputs[0]), std::back_inserter(found.nodes));
  }
  return found;
}

}  // namespace

std::vector<Normalization> find_normalizations(const GraphIndex& index) {
  std::vector<Normalization> all;
  for (const Node& node : index.graph().nodes) {
    if (node.op_type.ends_with("LayerNormalization") || node.op_type == "RMSNormalization") {
      all.push_back({node.input(0), {&node}});
    } else if (auto found = node.is("Sqrt") ? ending_in(node, index) : std::nullopt) {
      all.push_back(std::move(*found));
    }
  }
  return all;
}

}  // namespace quantscope::quantize
