#include "core/quantize/algorithms/activation_stream.h"

#include "core/encodings/writing/write.h"
#include "core/graph/graph_index.h"
#include "core/run/runner.h"
#include "core/samples/sample_order.h"

namespace quantscope::quantize {

ActivationStream::ActivationStream(std::vector<TensorMap> inputs, const Host& host)
    : samples_(std::move(inputs)), host_(host) {}

std::vector<Tensor> ActivationStream::advance(const EncodedModel& source, size_t position,
                                              const std::string& tensor) {
  const Graph& graph = source.model.graph;
  NameSet needed(graph.inputs.begin(), graph.inputs.end());
  for (const Node& node : std::span(graph.nodes).subspan(position)) {
    for (std::string& name : node.reads()) needed.insert(std::move(name));
  }
  // What is no tensor of numbers cannot be kept, and is computed again when it is needed.
  std::vector<std::string> missing;
  for (const Node& node : std::span(graph.nodes).first(position)) {
    std::ranges::copy_if(node.outputs, std::back_inserter(missing), [&](const std::string& name) {
      return needed.contains(name) && !samples_[0].contains(name) && holds_numbers(graph, name);
    });
  }
  if (!missing.empty()) compute(source, missing);

  std::vector<Tensor> values;
  for (TensorMap& sample : samples_) {
    std::erase_if(sample, [&](const auto& entry) { return !needed.contains(entry.first); });
    values.push_back(sample.at(tensor));
  }
  return values;
}

void ActivationStream::compute(const EncodedModel& source,
                               const std::vector<std::string>& tensors) {
  Model part = source.model;
  part.graph = GraphIndex(source.model.graph).extract(tensors, [&](const std::string& name) {
    return samples_[0].contains(name);
  });
  for (const std::string& name : part.graph.inputs)
    part.graph.types[name] = {samples_[0].at(name).type()};
  const Runner runner(host_.runtime, write_encodings(std::move(part), source.encodings), tensors,
                      {});
  SampleOrder().run(host_.workers, host_.workers.count(), samples_.size(), [&](size_t index) {
    Runner::Pass pass(runner, samples_[index]);
    for (const std::string& name : tensors) samples_[index].emplace(name, pass.get(name));
  });
}

}  // namespace quantscope::quantize
