#pragma once

#include <string_view>

#include "core/base/runtime.h"
#include "core/graph/graph.h"

// Rewrites of a model's main graph that keep its function, its inputs and its outputs. Each has a
// file of its name, and returns how many nodes it removed.

namespace quantscope::passes {

size_t remove_unused(Model& model, const Runtime& runtime);
size_t fold_constants(Model& model, const Runtime& runtime);
size_t fold_sizes(Model& model, const Runtime& runtime);
size_t remove_no_ops(Model& model, const Runtime& runtime);
size_t remove_idle_steps(Model& model, const Runtime& runtime);
size_t merge_moves(Model& model, const Runtime& runtime);
size_t merge_duplicates(Model& model, const Runtime& runtime);
size_t fold_scale_and_shift(Model& model, const Runtime& runtime);
size_t fold_batch_norms(Model& model, const Runtime& runtime);
size_t fold_padding(Model& model, const Runtime& runtime);
size_t fuse_gemm(Model& model, const Runtime& runtime);

struct Cleanup {
  std::string_view name;
  size_t (*run)(Model& model, const Runtime& runtime);
};

}  // namespace quantscope::passes
