// GlobalAveragePool(x) = GlobalAveragePool(AveragePool(x, kernel = stride = [a, b])), where a and b
// are the largest divisors of the height and the width that do not exceed their square roots.
//
// The plane must be fixed and have over 512 elements, and each of the two windows at most 512.

#include "core/passes/passes.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

constexpr int64_t kLargestWindow = 512;

int64_t middle_divisor(int64_t size) {
  int64_t best = 1;
  for (int64_t divisor = 2; divisor * divisor <= size; ++divisor) {
    if (size % divisor == 0) best = divisor;
  }
  return best;
}

void split_pool(const Node& pool, Rewriter& rewriter) {
  if (!pool.is("GlobalAveragePool")) return;
  const Shape* shape = rewriter.graph().shape(pool.input(0));
  if (!shape || shape->size() != 4 || std::min((*shape)[2], (*shape)[3]) < 1)
    return rewriter.leave("the height and width of its input are not known");
  const int64_t plane = (*shape)[2] * (*shape)[3];
  if (plane <= kLargestWindow) return rewriter.leave("it averages no more than 512 elements");
  const std::vector kernel = {middle_divisor((*shape)[2]), middle_divisor((*shape)[3])};
  // The first window is never the larger.
  if (plane / (kernel[0] * kernel[1]) > kLargestWindow)
    return rewriter.leave("no two windows of at most 512 elements cover its input");
  rewriter.finish("GlobalAveragePool",
                  {rewriter.add("AveragePool", {pool.input(0)},
                                {{"kernel_shape", kernel}, {"strides", kernel}})});
}

}  // namespace

Pass split_large_kernel_pool() {
  return {.name = "split_large_kernel_pool",
          .summary = "Splits a GlobalAveragePool over more than 512 elements into two pools.",
          .looks_for = "GlobalAveragePool",
          .prepare = always(each_node({"split", "pool"}, split_pool))};
}

}  // namespace quantscope::passes
