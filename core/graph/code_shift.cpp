#include "core/graph/code_shift.h"

namespace quantscope::inline graph {

void add_code_shift(Graph& graph, const std::string& from, const std::string& to,
                    ElementType type) {
  const std::string wide = from + "#wide";
  const std::string shift = from + "#shift";
  const std::string shifted = from + "#shifted";
  const int32_t by = type == ElementType::uint8 ? kUnsignedShift : -kUnsignedShift;
  graph.constants.emplace(shift, Tensor::of<int32_t>({}, {by}));
  graph.nodes.push_back(cast_node(from, wide, ElementType::int32));
  graph.nodes.push_back({.op_type = "Add", .inputs = {wide, shift}, .outputs = {shifted}});
  graph.nodes.push_back(cast_node(shifted, to, type));
}

}  // namespace quantscope::inline graph
