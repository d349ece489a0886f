#include "core/dumps/match/stepped_model.h"

#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/channel_axes.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/run/parts.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {

/// What it takes to run one step.
struct SteppedModel::Part {
  std::string tap;      ///< in the cut model
  std::string decoded;  ///< the tensor of the whole model that has the tap's encoding
  std::vector<std::string> inputs;
  std::unique_ptr<Runner> runner;
  std::unique_ptr<Runner> runner_with_fed_weights;
  bool is_large = false;
};

namespace {

constexpr size_t kLargeResult = size_t{1} << 20;
constexpr size_t kStepsKeptReady = 24;

void add_once(auto& list, const auto& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

}  // namespace

bool Step::has_filters() const {
  return std::ranges::any_of(weights,
                             [](const StepWeight& w) { return w.filter_axis.has_value(); });
}

bool Step::rearranges() const { return graph::rearranges(op_type()); }

SteppedModel::SteppedModel(const Runtime& runtime, Model model, const RunOptions& options)
    : runtime_(runtime), options_(options), model_(std::move(model)) {
  infer_types(model_, {});
  separate_shared_codes(model_.graph);
  lifted_ = lift(model_.graph);
  layers_ = find_layers(lifted_.graph);
  for (const Layer& layer : layers_) add_layer(layer);
  cut();
  add_outputs();
  for (size_t step = 0; step < steps_.size(); ++step) connect(step);
  weights_ = std::make_unique<Weights>(runtime, model_, lifted_);
}

SteppedModel::~SteppedModel() = default;

void SteppedModel::add_layer(const Layer& layer) {
  tail_of_layer_.emplace_back();
  if (!holds_numbers(model_.graph, layer.tensor)) return;
  const size_t head = steps_.size();
  const size_t count = std::max<size_t>(layer.nodes.size(), 1);
  for (size_t i = 0; i < count; ++i) {
    Step step{.head = head, .tail = head + count - 1};
    std::string tensor = layer.tensor;
    if (!layer.is_input()) {
      step.node = layer.nodes[i];
      step.output_index = i == 0 ? layer.output_index : 0;
      step.nodes = {step.node->label()};
      step.weights = weights_of(*step.node);
      tensor = step.node->outputs[step.output_index];
    }
    const Stored& stored = lifted_.stored.at(tensor);
    step.tensor = layer.is_input() ? tensor : stored.name;
    step.aliases = {tensor};
    for (const Node& node : stored.quantizer) {
      step.aliases.push_back(node.outputs[0]);
      step.nodes.push_back(node.label());
    }
    if (stored.encoding && stored.encoding->per_tensor()) step.encoding = stored.encoding;
    step_of_.emplace(tensor, steps_.size());
    steps_.push_back(std::move(step));
  }
  tail_of_layer_.back() = steps_.size() - 1;
}

std::vector<StepWeight> SteppedModel::weights_of(const Node& node) const {
  std::vector<StepWeight> weights;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const std::string& name = node.inputs[i];
    const auto type = lifted_.graph.types.find(name);
    if (type == lifted_.graph.types.end() || !type->second.shape ||
        !is_trained_operand(node.op_type, i))
      continue;
    const Shape& shape = *type->second.shape;
    if (!is_float(model_.graph.element_type(name)) || element_count(shape) < 2) continue;
    if (step_of_.contains(name) || lifted_.stored.at(name).encoding) continue;
    weights.push_back({name, i == 1 ? weight_output_axis(node, shape.size()) : std::nullopt});
  }
  return weights;
}

void SteppedModel::cut() {
  std::vector<std::string> tensors;
  for (const Step& step : steps_) tensors.push_back(step.aliases[0]);
  Isolated isolated = isolate(model_, lifted_, tensors);
  cut_model_ = std::move(isolated.model);
  cut_index_ = std::make_unique<GraphIndex>(cut_model_.graph);
  for (size_t step = 0; step < steps_.size(); ++step) {
    const Cut& made = isolated.cuts[step];
    parts_.push_back({.tap = made.tap, .decoded = lifted_.stored.at(tensors[step]).tap});
    step_feeding_.emplace(made.input.empty() ? tensors[step] : made.input, step);
  }
}

// An output behind a quantizer of its own has values that no layer has, and is one more step.
void SteppedModel::add_outputs() {
  const GraphIndex index(model_.graph);
  for (size_t i = 0; i < model_.graph.outputs.size(); ++i) {
    const std::string& output = model_.graph.outputs[i];
    const auto origin = step_of_.find(lifted_.graph.outputs[i]);
    std::string source = output;
    const Node* node = index.producer(source);
    while (node && node->op_type == "Identity") node = index.producer(source = node->input(0));
    if (origin != step_of_.end()) {
      const Part& part = parts_[origin->second];
      Step& step = steps_[origin->second];
      const bool is_tap =
          source == part.decoded || (node && dequantizes(*node) && node->input(0) == part.decoded &&
                                     lifted_.encodings.contains(part.decoded));
      if (is_tap) {
        add_once(step.aliases, output);
        step.outputs.push_back(output);
        continue;
      }
    }
    if (!node || !holds_numbers(model_.graph, output)) continue;
    Step step{.tensor = output, .aliases = {output}, .node = node, .nodes = {node->label()}};
    step.head = step.tail = steps_.size();
    step.outputs = {output};
    if (origin != step_of_.end()) {
      std::erase(steps_[origin->second].aliases, output);
      step.operands = {origin->second};
    }
    steps_.push_back(std::move(step));
    parts_.push_back({.tap = output, .decoded = output});
  }
}

void SteppedModel::connect(size_t step) {
  Step& it = steps_[step];
  Part& part = parts_[step];
  part.inputs = cut_index_->extract({&part.tap, 1}).inputs;
  for (const std::string& input : part.inputs) {
    if (step_feeding_.at(input) != step) add_once(it.needs, step_feeding_.at(input));
  }
  if (it.node && it.operands.empty()) {
    for (const std::string& operand : it.node->inputs) {
      const auto source = step_of_.find(operand);
      if (source != step_of_.end()) add_once(it.operands, source->second);
    }
  }
  for (const size_t operand : it.operands) steps_[operand].readers.push_back(step);
}

std::vector<std::optional<size_t>> SteppedModel::channel_axes(
    const std::vector<Shape>& shapes) const {
  std::vector<Shape> of_layers;
  for (const std::optional<size_t> tail : tail_of_layer_) {
    of_layers.push_back(tail ? shapes[*tail] : Shape{});
  }
  const std::vector<std::optional<size_t>> found = find_channel_axes(layers_, of_layers);
  std::vector<std::optional<size_t>> axes(steps_.size());
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    const std::optional<size_t> tail = tail_of_layer_[layer];
    for (size_t step = tail ? steps_[*tail].head : 1; step <= tail.value_or(0); ++step) {
      axes[step] = found[layer];
    }
  }
  return axes;
}

Tensor SteppedModel::decode(const std::string& name, const Tensor& tensor) const {
  return decoded(lifted_, name, tensor);
}

Tensor SteppedModel::as_read(size_t step, const Tensor& values) const {
  if (!steps_[step].is_input() || !steps_[step].encoding) return values;
  return run(step, [&](size_t) { return values; });
}

Tensor SteppedModel::as_input(const std::string& input, Tensor values) const {
  const auto codes = lifted_.encodings.find(input);
  if (codes != lifted_.encodings.end() && codes->second.fits(values.shape())) {
    values = to_code_units(values, codes->second);
  }
  // Behind an unknown operator, the type is only known from the values.
  const bool is_typed = model_.graph.element_type(steps_[step_feeding_.at(input)].aliases[0]) !=
                        ElementType::undefined;
  return is_typed ? convert(values, cut_model_.graph.element_type(input)) : values;
}

Tensor SteppedModel::run(size_t step, const std::function<Tensor(size_t)>& value_of,
                         const WeightEdit& edit) const {
  Part& part = parts_[step];
  TensorMap inputs;
  for (const std::string& input : part.inputs) {
    const Tensor values = value_of(step_feeding_.at(input));
    if (!is_numeric(values.type())) throw RuntimeError("an operand could not be computed");
    inputs.emplace(input, as_input(input, values));
  }
  const bool feeds_weights = edit && !steps_[step].weights.empty();
  for (size_t i = 0; feeds_weights && i < steps_[step].weights.size(); ++i) {
    const StepWeight& weight = steps_[step].weights[i];
    if (const std::optional<Weight> read = weights_->read(weight.name)) {
      inputs.emplace(weight.name,
                     convert(edit(weight, read->values()), model_.graph.element_type(weight.name)));
    }
  }
  std::unique_ptr<Runner>& runner = feeds_weights ? part.runner_with_fed_weights : part.runner;
  if (!runner) {
    const std::vector<std::string> wanted = {part.tap};
    runner = std::make_unique<Runner>(runtime_, part_of(cut_model_, *cut_index_, wanted, inputs),
                                      wanted, options_);
  }
  const Tensor result = decode(part.decoded, Runner::Pass(*runner, inputs).get(part.tap));
  // The sessions of a deep model use much memory. Free those of large, distant steps: making one
  // again costs little beside running it.
  part.is_large = result.size() >= kLargeResult;
  for (size_t other = 0; part.is_large && other < parts_.size(); ++other) {
    const bool is_near = other + kStepsKeptReady >= step && other <= step + kStepsKeptReady;
    if (is_near || !parts_[other].is_large) continue;
    parts_[other].runner.reset();
    parts_[other].runner_with_fed_weights.reset();
  }
  return is_float(result.type()) ? convert(result, ElementType::float32) : result;
}

}  // namespace quantscope::dumps
