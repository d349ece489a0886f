// A stage is one call of the runtime, and then all the kernels that have their inputs.

#include "core/run/staged_session.h"

#include <algorithm>

#include "core/graph/graph_index.h"
#include "core/run/runner.h"

namespace quantscope::inline run {
namespace {

constexpr std::string_view kKernelDomain = "quantscope.simulator";

class StagedSession final : public Session {
 public:
  StagedSession(const Runtime& runtime, const Model& model, const Kernels& kernels)
      : kernels_(kernels) {
    const GraphIndex index(model.graph);
    assign_stages(index);
    for (size_t number = 0; number < stages_.size(); ++number) {
      Stage& stage = stages_[number];
      Model part = model.with_graph(index.extract(stage.results, [&](const std::string& name) {
        const auto maker = handed_on_.find(name);
        return maker != handed_on_.end() && maker->second != number;
      }));
      stage.inputs = part.graph.inputs;
      for (const std::string& name : stage.inputs) {
        ++uses_[name];
        if (index.producer(name)) part.graph.types.erase(name);
      }
      stage.runner = std::make_unique<Runner>(runtime, part, stage.results, RunOptions());
    }
  }

  std::vector<RawTensor> run(std::span<const NamedTensor> inputs,
                             std::span<const std::string> outputs) const override {
    TensorMap tensors;
    ByName<size_t> uses = uses_;
    for (const std::string& name : outputs) ++uses[name];
    for (const auto& [name, tensor] : inputs) tensors.emplace(name, Tensor(tensor));
    const auto take = [&](const std::string& name) {
      Tensor tensor = tensors.at(name);
      if (--uses.at(name) == 0) tensors.erase(name);
      return tensor;
    };
    for (const Stage& stage : stages_) {
      TensorMap fed;
      for (const std::string& name : stage.inputs) fed.emplace(name, take(name));
      tensors.merge(stage.runner->run(fed));
      for (const std::string& name : stage.kernels) {
        const Kernel& kernel = kernels_.at(name);
        std::vector<Tensor> operands;
        std::ranges::transform(kernel.inputs, std::back_inserter(operands), take);
        tensors.merge(kernel.compute_all ? kernel.compute_all(operands)
                                         : TensorMap{{name, kernel.compute(operands)}});
      }
    }
    std::vector<RawTensor> results;
    for (const std::string& name : outputs) results.push_back(tensors.at(name).raw());
    return results;
  }

 private:
  struct Stage {
    std::vector<std::string> inputs;
    std::vector<std::string> results;  ///< of the runtime
    std::unique_ptr<Runner> runner;
    std::vector<std::string> kernels;
  };

  static constexpr size_t kFromKernel = SIZE_MAX;

  bool is_from_kernel(const std::string& tensor) const {
    const auto maker = handed_on_.find(tensor);
    return maker != handed_on_.end() && maker->second == kFromKernel;
  }

  void add_kernel(const Node& node, Stage& stage) {
    for (const std::string& name : node.inputs) ++uses_[name];
    stage.kernels.push_back(node.outputs[0]);
    for (const std::string& output : node.outputs) handed_on_.emplace(output, kFromKernel);
  }

  void assign_stages(const GraphIndex& index) {
    const Graph& graph = index.graph();
    // Of the tensors that depend on the inputs. Each stage computes the others for itself.
    ByName<size_t> stage_of;
    for (const std::string& input : graph.inputs) stage_of.emplace(input, 0);
    stages_.resize(1);
    const auto hand_on = [&](const std::string& name) {
      const size_t number = stage_of.contains(name) ? stage_of.at(name) : 0;
      const bool is_input = std::ranges::count(graph.inputs, name) > 0;
      if (!is_input && handed_on_.emplace(name, number).second) {
        stages_[number].results.push_back(name);
      }
    };
    for (const Node& node : graph.nodes) {
      const bool is_kernel = is_kernel_node(node);
      std::vector<std::string> varying = node.reads();
      std::erase_if(varying, [&](const std::string& name) { return !stage_of.contains(name); });
      if (varying.empty() && !is_kernel) continue;
      size_t number = 0;
      for (const std::string& name : varying) {
        number = std::max(number, stage_of.at(name) + (!is_kernel && is_from_kernel(name)));
      }
      if (number == stages_.size()) stages_.emplace_back();
      for (const std::string& name : varying) {
        if (stage_of.at(name) < number && holds_numbers(graph, name)) hand_on(name);
      }
      for (const std::string& output : node.outputs) {
        if (!output.empty()) stage_of.emplace(output, number);
      }
      if (!is_kernel) continue;
      std::ranges::for_each(node.inputs, hand_on);
      add_kernel(node, stages_[number]);
    }
    std::ranges::for_each(graph.outputs, hand_on);
  }

  const Kernels& kernels_;
  std::vector<Stage> stages_;
  ByName<size_t> handed_on_;  ///< the tensors that leave a stage's runtime or kernel, and which
  ByName<size_t> uses_;
};

}  // namespace

Graph with_kernel_nodes(Graph graph, const Kernels& kernels) {
  for (Node& node : graph.nodes) {
    const auto kernel = node.outputs.empty() ? kernels.end() : kernels.find(node.outputs[0]);
    if (kernel == kernels.end()) continue;
    node = {node.name, "Kernel", std::string(kKernelDomain), kernel->second.inputs, node.outputs};
  }
  return graph;
}

bool is_kernel_node(const Node& node) { return node.domain == kKernelDomain; }

bool has_kernel_nodes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, is_kernel_node);
}

std::unique_ptr<Session> staged_session(const Runtime& runtime, const Model& model,
                                        const Kernels& kernels) {
  return std::make_unique<StagedSession>(runtime, model, kernels);
}

}  // namespace quantscope::inline run
