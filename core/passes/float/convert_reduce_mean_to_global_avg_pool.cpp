// ReduceMean(x, axes = [2, 3]) = GlobalAveragePool(x).
//
// x must be a float tensor with four axes, and the result must keep them.

#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

void to_pool(const Node& mean, Rewriter& rewriter) {
  if (!mean.is("ReduceMean")) return;
  const Graph& graph = rewriter.graph();
  if (rank_of(graph, mean.input(0)) != 4U || !is_float(graph.element_type(mean.input(0))))
    return rewriter.leave("its input is not known to be a float tensor with four axes");
  if (reduced_axes(mean, rewriter.index()) != std::vector<int64_t>{-2, -1})
    return rewriter.leave("its axes are not 2 and 3");
  if (graph.element_type(mean.input(0)) == ElementType::float64)
    return rewriter.leave("runtimes have no pool in float64");
  if (!keeps_axes(mean)) return rewriter.leave("it has keepdims = 0");
  rewriter.finish("GlobalAveragePool", {mean.input(0)});
}

}  // namespace

Pass convert_reduce_mean_to_global_avg_pool() {
  return {.name = "convert_reduce_mean_to_global_avg_pool",
          .summary = "Turns a ReduceMean over height and width into GlobalAveragePool.",
          .looks_for = "ReduceMean",
          .prepare = always(each_node({"converted", "ReduceMean node"}, to_pool))};
}

}  // namespace quantscope::passes
