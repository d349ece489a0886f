#include "core/run/runner.h"

#include <mutex>

#include "core/graph/graph_index.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/graph/onnx/opset.h"
#include "core/run/control_flow.h"
#include "core/run/fixed_noise.h"
#include "core/run/half_precision.h"
#include "core/run/heavy_weights.h"
#include "core/run/segments.h"
#include "core/run/staged_session.h"
#include "core/run/unsigned_weights.h"

namespace quantscope::inline run {

struct Runner::Segment {
  Model model;
  TensorMap fed_weights;
  NameSet cut_inputs;  ///< inputs that an earlier segment computes
  std::mutex mutex;
  std::shared_ptr<Session> session;
  std::vector<Shape> fixed_shapes;  ///< of the inputs of a session on a provider
};

namespace {

struct SessionSettings {
  bool optimize;
  std::vector<std::pair<std::string, std::string>> config;
};

/// Best first.
std::vector<SessionSettings> settings_to_try(const RunOptions& options) {
  if (!options.optimize) return {{false}};
  // Providers rely on the optimizations, and one aborts the process if Q/DQ fusion is off.
  if (options.on_provider) return {{true}};
  if (options.fusion) return {{true}, {false}};
  const SessionSettings unfused = {
      true, {{"session.disable_quant_qdq", "1"}, {"session.disable_double_qdq_remover", "1"}}};
  return {unfused, {false}};
}

Model model_of_part(Graph part, const Model& whole, const RunOptions& options) {
  if (opset_of(whole) >= kFirstOpsetWithFixedNoise) part = with_fixed_noise(std::move(part));
  if (!options.on_provider && !has_kernel_nodes(part))
    part = round_after_every_node(std::move(part));
  return whole.with_graph(std::move(part));
}

}  // namespace

bool holds_numbers(const Graph& graph, const std::string& name) {
  const auto type = graph.types.find(name);
  return type == graph.types.end() ||
         (!type->second.other && type->second.element != ElementType::string);
}

std::vector<uint64_t> estimate_bytes(const Graph& graph, std::span<const std::string> names) {
  std::unordered_map<std::string, uint64_t> elements;
  const auto settle = [&](const std::string& name, uint64_t guess) {
    const auto type = graph.types.find(name);
    const bool shaped = type != graph.types.end() && type->second.shape;
    elements[name] =
        shaped ? byte_count(ElementType::uint8, *type->second.shape).value_or(guess) : guess;
  };
  for (const std::string& input : graph.inputs) settle(input, 0);
  for (const Node& node : graph.nodes) {
    uint64_t largest = 0;
    for (const std::string& input : node.inputs) largest = std::max(largest, elements[input]);
    for (const std::string& output : node.outputs) {
      if (!output.empty()) settle(output, largest);
    }
  }
  std::vector<uint64_t> sizes;
  for (const std::string& name : names) {
    const int bits = bits_of(graph.element_type(name));
    sizes.push_back(elements[name] * (bits == 0 ? 32 : bits) / 8);
  }
  return sizes;
}

Runner::Runner(const Runtime& runtime, const Model& model, const std::vector<std::string>& wanted,
               const RunOptions& options)
    : runtime_(runtime), options_(options) {
  std::optional<Graph> simulated;
  if (options.simulator) {
    kernels_ = options.simulator->kernels_for(model.graph);
    kernels_.merge(control_flow_kernels(runtime, model, *options.simulator));
    simulated = with_kernel_nodes(model.graph, kernels_);
  }
  const GraphIndex index(simulated ? *simulated : model.graph);
  std::vector<std::string> computed;
  for (const std::string& name : wanted) {
    if (!uses_.emplace(name, 1).second) continue;
    wanted_.push_back(name);
    if (const Tensor* constant = model.graph.constant(name)) constants_.emplace(name, *constant);
    if (index.producer(name)) computed.push_back(name);
  }

  // Whatever else crosses a cut, such as a dequantized value or a shape, is computed again.
  const auto is_earlier = [&](const std::string& name) {
    return segment_of_.contains(name) && holds_numbers(model.graph, name);
  };
  const auto take_out = is_heavy(model.graph) ? take_out_weights : take_out_tables;
  const bool avoids_saturation = !options.on_provider && !options.fusion &&
                                 has_integer_products(index.graph()) && saturates_products(runtime);
  for (const auto& outputs : plan_segments(index, computed, options)) {
    auto segment = std::make_unique<Segment>();
    segment->model = model_of_part(index.extract(outputs, is_earlier), model, options);
    if (avoids_saturation && !has_kernel_nodes(segment->model.graph))
      make_weights_unsigned(segment->model);
    for (const std::string& input : segment->model.graph.inputs) {
      ++uses_[input];
      if (index.producer(input)) segment->cut_inputs.insert(input);
    }
    if (!options.on_provider && !options.fusion && !has_kernel_nodes(segment->model.graph))
      segment->fed_weights = take_out(segment->model.graph);
    for (const std::string& output : outputs) {
      segment_of_.emplace(output, segments_.size());
      uses_.try_emplace(output, 0);
    }
    segments_.push_back(std::move(segment));
  }
}

Runner::~Runner() = default;

std::unique_ptr<Session> Runner::create_session(const Model& model) const {
  if (has_kernel_nodes(model.graph)) return staged_session(runtime_, model, kernels_);
  SessionRequest request = session_request(model);
  request.on_provider = options_.on_provider;
  std::string refusal;
  for (const auto& [optimize, config] : settings_to_try(options_)) {
    request.optimize = optimize;
    request.config = config;
    try {
      std::unique_ptr<Session> session = runtime_.create_session(request);
      if (optimize != options_.optimize) ran_unoptimized_ = true;
      return session;
    } catch (const RuntimeError& error) {
      refusal = error.what();
    }
  }
  if (options_.on_provider) throw ProviderRefused(refusal);
  throw ModelRefused(refusal);
}

std::vector<RawTensor> Runner::run(Segment& segment, std::span<const NamedTensor> inputs) const {
  const std::vector<std::string>& outputs = segment.model.graph.outputs;
  std::unique_lock lock(segment.mutex);
  std::vector<Shape> shapes;
  if (options_.on_provider) {
    for (const NamedTensor& input : inputs) shapes.push_back(input.tensor.shape);
  }
  if (!segment.session || shapes != segment.fixed_shapes) {
    for (const NamedTensor& input : inputs) {
      const ElementType element = element_type_from_onnx(input.tensor.element_type);
      ValueType& type = segment.model.graph.types[input.name];
      // Only now are the types of cut inputs certain: inference stops at unknown operators.
      const bool is_untyped = type.element == ElementType::undefined && !type.other;
      if (is_untyped || segment.cut_inputs.contains(input.name)) type = {element};
      if (options_.on_provider) type = {element, input.tensor.shape};
    }
    std::shared_ptr<Session> created = create_session(segment.model);
    if (const auto placed = created->placement(); placed && placed->on_provider == 0) {
      // The CPU would compute everything, and pass for a perfect NPU.
      throw ProviderRefused("it took none of the nodes");
    }
    segment.session = std::move(created);
    segment.fixed_shapes = std::move(shapes);
  }
  const std::shared_ptr<const Session> session = segment.session;
  lock.unlock();
  try {
    return session->run(inputs, outputs);
  } catch (const RuntimeError&) {
    if (options_.on_provider || !options_.optimize || has_kernel_nodes(segment.model.graph)) throw;
    // The optimizer may break a part of a graph that it leaves sound as a whole. It moves
    // Transposes through a cubic Resize of unknown shape, whose kernel then refuses the layout.
    SessionRequest request = session_request(segment.model);
    request.optimize = false;
    std::shared_ptr<Session> unoptimized = runtime_.create_session(request);
    std::vector<RawTensor> results = unoptimized->run(inputs, outputs);
    if (segment.cut_inputs.empty()) ran_unoptimized_ = true;
    lock.lock();
    segment.session = std::move(unoptimized);
    return results;
  }
}

TensorMap Runner::run(const TensorMap& inputs) const {
  Pass pass(*this, inputs);
  TensorMap results;
  for (const std::string& name : wanted_) results.emplace(name, pass.get(name));
  return results;
}

std::optional<Placement> Runner::placement() const {
  if (segments_.empty() || !segments_[0]->session) return std::nullopt;
  return segments_[0]->session->placement();
}

Runner::Pass::Pass(const Runner& runner, Feed feed)
    : runner_(runner),
      feed_(std::move(feed)),
      uses_left_(runner.uses_),
      tensors_(runner.constants_.begin(), runner.constants_.end()) {}

Runner::Pass::Pass(const Runner& runner, const TensorMap& inputs)
    : Pass(runner, [&inputs](const std::string& name) { return inputs.at(name); }) {}

void Runner::Pass::start() {
  if (next_segment_ == 0 && !runner_.segments_.empty()) run_next_segment();
}

Tensor Runner::Pass::get(const std::string& name) {
  if (const auto segment = runner_.segment_of_.find(name); segment != runner_.segment_of_.end()) {
    while (next_segment_ <= segment->second) run_next_segment();
  } else {
    fetch(name);
  }
  return tensors_.at(name);
}

void Runner::Pass::fetch(const std::string& input) {
  const auto uses = uses_left_.find(input);
  if (uses != uses_left_.end() && uses->second > 0 && !tensors_.contains(input)) {
    tensors_.emplace(input, feed_(input));
  }
}

void Runner::Pass::run_next_segment() {
  Segment& segment = *runner_.segments_[next_segment_];
  const Graph& graph = segment.model.graph;
  std::vector<NamedTensor> inputs;
  const auto given =
      std::span(graph.inputs).first(graph.inputs.size() - segment.fed_weights.size());
  for (const std::string& name : given) inputs.push_back({name, get(name).raw()});
  for (const auto& [name, weight] : segment.fed_weights) inputs.push_back({name, weight.raw()});
  std::vector<RawTensor> outputs = runner_.run(segment, inputs);
  ++next_segment_;
  for (const std::string& name : given) release(name);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = graph.outputs[i];
    if (uses_left_.at(name) > 0) tensors_.emplace(name, Tensor(std::move(outputs[i])));
  }
}

void Runner::Pass::release(const std::string& name) {
  if (--uses_left_.at(name) == 0) tensors_.erase(name);
}

}  // namespace quantscope::inline run
