#pragma once

#include <memory>

#include "core/base/runtime.h"
#include "core/run/simulator.h"

namespace quantscope::inline run {

/// With a node that reads the kernel's inputs in place of each one whose tensor has a kernel.
Graph with_kernel_nodes(Graph graph, const Kernels& kernels);
bool is_kernel_node(const Node& node);
bool has_kernel_nodes(const Graph& graph);

/// Runs such a graph in as few turns of the runtime and the kernels as it allows. The runtime and
/// the kernels must outlive the session.
std::unique_ptr<Session> staged_session(const Runtime& runtime, const Model& model,
                                        const Kernels& kernels);

}  // namespace quantscope::inline run
