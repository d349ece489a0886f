#include "core/quantize/embedding_tables.h"

#include "core/encodings/grid.h"
#include "core/graph/graph_index.h"
#include "core/graph/operators.h"
#include "core/graph/transformer/input_roles.h"
#include "core/quantize/hazards.h"
#include "core/stats/median.h"

namespace quantscope::quantize {
namespace {

bool holds_token_ids(std::string tensor, const GraphIndex& index) {
  while (const Node* node = index.producer(tensor)) {
    if (!moves_elements(node->op_type) && !node->is("Cast")) return false;
    tensor = node->input(0);
  }
  const Graph& graph = index.graph();
  const Shape* shape = graph.shape(tensor);
  return !graph.constant(tensor) &&
         role_of_input(tensor, graph.element_type(tensor), shape ? shape->size() : 0) ==
             InputRole::token_ids;
}

}  // namespace

std::vector<std::string> embedding_tables(const Graph& graph, const NameSet& float_nodes) {
  const GraphIndex index(graph);
  std::vector<std::string> tables;
  for (const Node& node : graph.nodes) {
    const Tensor* table = node.is("Gather") ? graph.constant(node.input(0)) : nullptr;
    if (table && table->rank() == 2 && table->size() > 0 && table->type() == ElementType::float32 &&
        node.get<int64_t>("axis", 0) == 0 && index.sole_reader(node.input(0)) &&
        !float_nodes.contains(node.outputs[0]) && holds_token_ids(node.input(1), index) &&
        is_finite(*table))
      tables.push_back(node.input(0));
  }
  return tables;
}

Encoding encoding_for_table(const Tensor& table) {
  // This costs the median row 12 dB against a scale of its own.
  constexpr float kMostTimesCoarser = 4;
  Encoding by_feature = encoding_for(table, 1, {ElementType::uint8}, false);
  Encoding by_row = encoding_for(table, 0, {ElementType::uint8}, false);
  const bool has_huge_rows =
      median_of(by_feature.scales) > kMostTimesCoarser * median_of(by_row.scales);
  return has_huge_rows ? by_row : by_feature;
}

}  // namespace quantscope::quantize
