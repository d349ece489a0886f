#include "core/targets/obstacles.h"

#include <algorithm>
#include <format>
#include <set>

#include "core/base/strings.h"
#include "core/graph/layers.h"
#include "core/graph/operators.h"
#include "core/targets/headroom.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// What limits are about. A list is empty and a size 0 where it is not known.
struct Geometry {
  Shape kernel;
  Shape strides;
  Shape dilations;
  int64_t channels = 0;
  int64_t plane = 0;
  bool is_depthwise = false;

  Geometry(const Node& node, const Graph& graph)
      : kernel(node.get<Shape>("kernel_shape", {})),
        strides(node.get<Shape>("strides", {1})),
        dilations(node.get<Shape>("dilations", {1})) {
    const Tensor* weight =
        multiplies_matrices(node.op_type) ? graph.constant(node.input(1)) : nullptr;
    if (weight && weight->rank() >= 2) {
      const Shape& shape = weight->shape();
      const auto groups = node.get<int64_t>("group", 1);
      kernel.assign(shape.begin() + 2, shape.end());
      channels = std::max(shape[0], shape[1] * groups);
      is_depthwise = groups > 1 && shape[1] == 1;
    }
    const Shape* input = graph.shape(node.input(0));
    if (input && input->size() > 2) {
      plane = static_cast<int64_t>(
          byte_count(ElementType::uint8, std::span(*input).subspan(2)).value_or(0));
    }
  }
};

std::string listed(const Shape& sizes, std::string_view separator) {
  std::vector<std::string> texts;
  for (const int64_t size : sizes) texts.push_back(std::to_string(size));
  return join(texts, separator);
}

std::optional<std::string> breach_of(const NodeLimits& limits, const Node& node,
                                     const Graph& graph) {
  const Geometry own(node, graph);
  if (!limits.operators.contains(node.op_type) ||
      limits.depthwise.value_or(own.is_depthwise) != own.is_depthwise ||
      (limits.at_stride > 0 && std::ranges::count(own.strides, limits.at_stride) == 0)) {
    return std::nullopt;
  }
  const std::string when =
      std::string(limits.depthwise.value_or(false) ? " when it is depthwise" : "") +
      (limits.at_stride > 0 ? std::format(" at stride {}", limits.at_stride) : "");
  struct Demand {
    const char* what;
    Shape sizes;
    int64_t most;
    Shape choices;
  };
  for (const auto& [what, sizes, most, choices] :
       std::initializer_list<Demand>{{"kernel", own.kernel, limits.max_kernel, limits.kernels},
                                     {"stride", own.strides, limits.max_stride, limits.strides},
                                     {"dilation", own.dilations, limits.max_dilation},
                                     {"number of channels", {own.channels}, limits.max_channels},
                                     {"height times width", {own.plane}, limits.max_plane}}) {
    for (const int64_t size : sizes) {
      const bool is_above = most > 0 && size > most;
      if (!is_above && (choices.empty() || std::ranges::count(choices, size) > 0)) continue;
      return std::format("its {} is {}, and must be {}{}", what, listed(sizes, "×"),
                         is_above ? std::format("{} at most", most) : listed(choices, " or "),
                         when);
    }
  }
  if (limits.equal_strides && std::set(own.strides.begin(), own.strides.end()).size() > 1) {
    return "its strides differ: " + listed(own.strides, "×");
  }
  if (limits.constant_weights && !graph.constant(node.input(1)))
    return "its second operand is no constant";
  return std::nullopt;
}

std::optional<std::string> why_unsupported(const Node& node, const Graph& graph,
                                           const Target& target) {
  if (!target.operators.empty() && !target.operators.contains(node.op_type) &&
      !target.tied.contains(node.op_type)) {
    return "the chip has no such operator";
  }
  for (const NodeLimits& limits : target.limits) {
    if (auto breach = breach_of(limits, node, graph)) return breach;
  }
  return std::nullopt;
}

void add_sums(const Layer& layer, const EncodedModel& model, const Target& target,
              std::vector<Obstacle>& obstacles) {
  const Headroom headroom = headroom_of(layer, model, target);
  const auto channels_above = [](const std::vector<double>& shares) {
    const auto count = std::ranges::count_if(shares, [](double share) { return share > 1; });
    return count > 0 ? std::format("In {} of {}", count, counted(shares.size(), "channel")) : "";
  };
  if (const std::string some = channels_above(headroom.accumulator); !some.empty()) {
    obstacles.push_back(
        {"overflow", layer.head().label(), layer.head().op_type,
         std::format(
             "{}, the accumulator can overflow: it has {} bits, and the worst input needs {}.",
             some, headroom.accumulator_bits,
             headroom.accumulator_bits + ceil_log2(std::ranges::max(headroom.accumulator)))});
  }
  if (const std::string some = channels_above(headroom.pairs); !some.empty()) {
    obstacles.push_back({"saturation", layer.head().label(), layer.head().op_type,
                         some + ", two neighbouring weights add up to more than 128, so their "
                                "products can saturate 16 bits."});
  }
}

/// A shift that even the rules have left beyond what the chip can do.
void add_shift(const Layer& layer, const ByName<Encoding>& table, const Target& target,
               std::vector<Obstacle>& obstacles) {
  if (target.arithmetic.multiplier_bits == 0) return;
  const Encoding& weight = table.at(layer.operands()[1]);
  const double per_weight =
      scale_of(table.at(layer.tensor)) / scale_of(table.at(layer.operands()[0]));
  const auto [finest, coarsest] = std::ranges::minmax(weight.scales);
  const bool is_shift = target.arithmetic.multiplier_bits == 1;
  const Interval limits = target.shifts.cut.value_or(
      Interval{is_shift ? 0 : -target.arithmetic.multiplier_bits,
               target.arithmetic.longest_shift(bits_of(weight.type) > 8)});
  for (const int shift : {floor_log2(per_weight / coarsest), ceil_log2(per_weight / finest)}) {
    if (shift >= limits.least && shift <= limits.most) continue;
    obstacles.push_back({"shift", layer.head().label(), layer.head().op_type,
                         std::format("Its accumulator needs a right shift of {}, outside {} to {}.",
                                     shift, limits.least, limits.most)});
    return;
  }
}

void add_open_inputs(const Graph& graph, std::vector<Obstacle>& obstacles) {
  for (const std::string& input : graph.inputs) {
    const Shape* shape = graph.shape(input);
    if (shape && std::ranges::count(*shape, kDynamic) == 0) continue;
    obstacles.push_back({"rejected", input, "Input",
                         std::format("The compiler needs a fixed shape for this input, which is "
                                     "{}. Export the model with one.",
                                     shape ? describe(*shape) : "of any")});
  }
}

}  // namespace

std::vector<Obstacle> find_obstacles(const EncodedModel& model, const Target& target) {
  const Graph& graph = model.model.graph;
  std::vector<Obstacle> obstacles;
  if (target.static_shapes) add_open_inputs(graph, obstacles);
  std::set<const Node*> on_values;
  for (const Layer& layer : find_layers(graph))
    on_values.insert(layer.nodes.begin(), layer.nodes.end());

  for (const Layer& layer : find_chip_layers(model)) {
    const Node& node = layer.head();
    if (on_values.erase(&node) == 0) continue;
    std::optional<std::string> why = why_unsupported(node, graph, target);
    if (!why && !layer.is_quantized && !target.operators.empty() &&
        multiplies_matrices(node.op_type)) {
      why = "it is not quantized";
    }
    if (why) {
      obstacles.push_back(
          {target.rejects_others ? "rejected" : "cpu", node.label(), node.op_type,
           std::format("This {} is {}: {}.", node.op_type,
                       target.rejects_others ? "rejected" : "left to the CPU", *why)});
    } else if (multiplies_codes(layer, model.encodings)) {
      add_sums(layer, model, target, obstacles);
      if (layer.is_quantized) add_shift(layer, model.encodings.tensors, target, obstacles);
    }
  }
  return obstacles;
}

}  // namespace quantscope::targets
