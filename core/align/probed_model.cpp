#include "core/align/probed_model.h"

#include <numeric>

#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/channel_axes.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/transformer/structure.h"
#include "core/run/unsigned_pairs.h"
#include "core/tensor/convert.h"

namespace quantscope::align {
namespace {

bool is_blocked(const Layer& layer, const std::vector<Probe>& earlier) {
  if (layer.is_input() || layer.op_type() == "ReorderOutput") return false;
  return layer.head().domain == "com.microsoft.nchwc" ||
         std::ranges::any_of(layer.inputs, [&](size_t input) { return earlier[input].is_blocked; });
}

}  // namespace

Shape Probe::essential_shape() const {
  Shape essential = shape;
  while (!essential.empty() && essential.back() == 1) essential.pop_back();
  return essential;
}

ProbedModel::ProbedModel(Model model, const TensorMap& sample) : model_(std::move(model)) {
  infer_types(model_, sample);
  separate_shared_codes(model_.graph);
  lifted_ = lift(model_.graph);
  layers_ = find_layers(lifted_.graph);
  find_structure(layers_, lifted_.graph, model_.graph);
}

std::vector<std::string> ProbedModel::wanted() const {
  std::vector<std::string> names;
  for (size_t layer = 0; layer < layers_.size(); ++layer) names.push_back(stored(layer).tap);
  names.insert(names.end(), model_.graph.outputs.begin(), model_.graph.outputs.end());
  return names;
}

uint64_t ProbedModel::tensor_bytes() const {
  const std::vector<uint64_t> sizes = estimate_bytes(model_.graph, wanted());
  return std::accumulate(sizes.begin(), sizes.end(), uint64_t{0});
}

void ProbedModel::probe(const Runtime& runtime, const TensorMap& sample,
                        const RunOptions& options) {
  if (options.fusion && !options.on_provider) unsigned_pairs_ = lone_signed_pairs(model_.graph);
  runner_ = std::make_unique<Runner>(runtime, with_unsigned_pairs(model_, unsigned_pairs_),
                                     wanted(), options);
  Runner::Pass pass(*runner_, sample);
  std::vector<Shape> shapes;
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    const std::string& tap = stored(layer).tap;
    const Tensor tensor = pass.get(tap);
    drop(pass, layer);
    if (tensor.type() != ElementType::undefined) model_.graph.types[tap].element = tensor.type();
    Tensor values = decode(tap, tensor);
    if (is_numeric(values.type())) values = convert(values, ElementType::float32);
    probes_.push_back(
        {.shape = tensor.shape(),
         .is_numeric = is_numeric(tensor.type()),
         .is_blocked = is_blocked(layers_[layer], probes_),
         .sketch = Sketch(values),
         .as_channels_first = values.rank() == 4 ? Sketch(values, kToChannelsFirst) : Sketch()});
    shapes.push_back(tensor.shape());
  }
  for (const std::string& name : model_.graph.outputs) {
    outputs_.emplace(name, decode(name, pass.get(name)));
  }
  const std::vector<std::optional<size_t>> axes = find_channel_axes(layers_, shapes);
  for (size_t layer = 0; layer < layers_.size(); ++layer) probes_[layer].channel_axis = axes[layer];
  weights_ = std::make_unique<Weights>(runtime, model_, lifted_);
}

Isolated ProbedModel::isolate(const std::vector<std::string>& tensors) const {
  Isolated isolated = quantscope::isolate(model_, lifted_, tensors);
  NameSet pairs = unsigned_pairs_;
  for (const std::string& codes : unsigned_pairs_) pairs.insert(own_copy(codes));
  isolated.model = with_unsigned_pairs(std::move(isolated.model), pairs);
  return isolated;
}

std::optional<size_t> ProbedModel::layer_behind(const std::string& output) const {
  const std::vector<std::string>& outputs = model_.graph.outputs;
  const std::string& tensor =
      lifted_.graph.outputs.at(std::ranges::find(outputs, output) - outputs.begin());
  const auto layer = std::ranges::find(layers_, tensor, &Layer::tensor);
  if (layer == layers_.end()) return std::nullopt;
  return layer - layers_.begin();
}

void ProbedModel::drop(Runner::Pass& pass, size_t layer) const {
  const std::string& tap = stored(layer).tap;
  if (std::ranges::count(model_.graph.outputs, tap) == 0) pass.drop(tap);
}

Tensor ProbedModel::decode(const std::string& name, const Tensor& tensor) const {
  return decoded(lifted_, name, tensor);
}

}  // namespace quantscope::align
