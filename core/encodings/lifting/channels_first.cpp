#include "core/encodings/lifting/channels_first.h"

#include <algorithm>
#include <numeric>

#include "core/graph/edit.h"

namespace quantscope::inline encodings {
namespace {

size_t rank_at(const Node& node, const Graph& graph) {
  constexpr size_t kUsualRank = 4;
  if (const auto* kernel = node.find<Shape>("kernel_shape")) return kernel->size() + 2;
  if (const Tensor* weight =
          node.op_type == "QLinearConv" ? graph.constant(node.input(3)) : nullptr)
    return std::max<size_t>(weight->rank(), 3);
  const Shape* input = graph.shape(node.input(0));
  return input ? std::max<size_t>(input->size(), 3) : kUsualRank;
}

Node transposition(const std::string& from, const std::string& to, size_t rank, bool to_first) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, to_first ? order.end() - 1 : order.begin() + 2, order.end());
  return {"", "Transpose", "", {from}, {to}, {{"perm", order}}};
}

}  // namespace

void put_channels_first(Graph& graph) {
  Names names(graph);
  ByName<std::string> turned;
  for (Node& node : std::exchange(graph.nodes, {})) {
    redirect_reads(node, turned);
    const bool is_pool = node.op_type == "NhwcMaxPool";
    const bool has_channels_last = is_pool || node.get<int64_t>("channels_last", 0) != 0;
    node.attributes.erase("channels_last");
    if (!has_channels_last) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    if (is_pool) node.op_type = "MaxPool";
    if (is_pool || node.op_type == "QLinearConv") node.domain.clear();

    const size_t rank = rank_at(node, graph);
    const std::string input = node.input(0);
    node.inputs[0] = names.fresh(input + "_channels_first");
    graph.nodes.push_back(transposition(input, node.input(0), rank, true));
    std::string output = node.outputs[0];
    if (std::ranges::count(graph.outputs, output) > 0) {
      node.outputs[0] = names.fresh(output + "_channels_first");
    } else {
      graph.types[output].shape.reset();
      output = turned[node.outputs[0]] = names.fresh(output + "_channels_last");
    }
    graph.nodes.push_back(node);
    graph.nodes.push_back(transposition(node.outputs[0], output, rank, false));
  }
}

}  // namespace quantscope::inline encodings
