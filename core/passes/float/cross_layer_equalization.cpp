// Two layers in a row: each channel between them is multiplied by s = sqrt(r2 / r1) in the first
// and divided by it in the second, where r1 and r2 are the largest weights that write and read it.
// A Conv, a depthwise Conv and a Conv are also evened out at once, to cbrt(r1 · r2 · r3).
//
// The layers must be Gemm, or Conv with one group or one for each channel. Between them may lie
// what commutes with a positive factor: Relu, LeakyRelu, and Pad or ReduceMean on the spatial axes.
// Nothing else may read the tensors between them.
//
// Unlike the quantizer's own equalization, this needs no data: it goes by the weights alone.

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/base/strings.h"
#include "core/graph/constants.h"
#include "core/passes/affine.h"
#include "core/passes/operands.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/passes/steps.h"

namespace quantscope::passes {
namespace {

using Channels = std::vector<float>;
using Words = std::vector<std::string>;

struct Settings {
  NameSet operators = {"Conv", "Gemm"};
  Words included;
  Words excluded;
  bool replaces_relu6 = false;
  int64_t rounds = 1;
  double threshold = 0.5;
  bool counts_bias = true;
  double enough_change = 2e-7;
  Words warnings;

  bool takes(const Node& node) const {
    return (node.is("Conv") || node.is("Gemm")) && operators.contains(node.op_type) &&
           (included.empty() || std::ranges::count(included, node.label()) > 0) &&
           std::ranges::count(excluded, node.label()) == 0;
  }
};

struct Link {
  LinearLayer first;
  LinearLayer second;
  bool has_only_relu = true;  ///< between them
};

bool commutes_with_gains(const Node& node, const GraphIndex& index) {
  if (const std::optional<Padding> padding = padding_of(node, index))
    return padding->is_spatial() && (padding->adds_zeros || padding->repeats_values);
  if (!node.is("ReduceMean")) return node.is("Relu") || node.is("LeakyRelu");
  const std::optional<std::vector<int64_t>> axes = reduced_axes(node, index);
  const std::optional<size_t> rank = rank_of(index.graph(), node.input(0));
  return axes && !axes->empty() && rank && resolve_axis(axes->front(), *rank) >= 2U;
}

std::vector<Link> find_links(const Graph& graph, const Settings& settings) {
  const GraphIndex index(graph);
  const auto layer_of = [&](const Node* node) {
    auto layer = node && settings.takes(*node) ? LinearLayer::of(*node, index) : std::nullopt;
    if (layer && layer->matrix().groups() > 1 && !layer->matrix().is_depthwise()) layer.reset();
    return layer;
  };
  std::vector<Link> links;
  for (const Node& node : graph.nodes) {
    const std::optional<LinearLayer> first = layer_of(&node);
    if (!first) continue;
    bool has_only_relu = true;
    const Node* next = index.sole_reader(node.outputs[0]);
    for (; next && commutes_with_gains(*next, index); next = index.sole_reader(next->outputs[0]))
      has_only_relu &= next->is("Relu");
    const std::optional<LinearLayer> second = layer_of(next);
    if (second && second->matrix().inputs() == first->matrix().outputs())
      links.push_back({*first, *second, has_only_relu});
  }
  return links;
}

/// What a bias is divided by before it counts as a weight: more, the more it stands out.
float bias_discount(std::span<const float> weights, const Channels& bias,
                    const WeightMatrix& matrix) {
  std::vector<float> ratios;
  float largest_weight = 0;
  matrix.for_each_kernel([&](size_t output, size_t /*input*/, size_t offset, size_t count) {
    for (const float weight : weights.subspan(offset, count)) {
      ratios.push_back(std::abs(bias[output]) / std::max(std::abs(weight), 1e-7F));
      largest_weight = std::max(largest_weight, std::abs(weight));
    }
  });
  const double mean =
      std::accumulate(ratios.begin(), ratios.end(), 0.0) / static_cast<double>(ratios.size());
  const auto middle = ratios.begin() + std::ssize(ratios) / 2;
  std::ranges::nth_element(ratios, middle);
  const float median = ratios.size() % 2 == 1
                           ? *middle
                           : std::midpoint(*middle, *std::max_element(ratios.begin(), middle));
  const float largest =
      std::abs(std::ranges::max(bias, {}, [](float each) { return std::abs(each); }));
  if (largest < 10 && largest < 20 * largest_weight) return median > 100 || mean > 1000 ? 5 : 2;
  if (median > 30 || mean > 500) return 20;
  return median > 15 || mean > 100 ? 10 : 5;
}

class Equalizer {
 public:
  Equalizer(Graph& graph, const Settings& settings)
      : graph_(graph), settings_(settings), editor_(graph), links_(find_links(graph, settings)) {}

  void run(Outcome& outcome) && {
    constexpr int64_t kMostRounds = 1000;
    constexpr size_t kMostIdleRounds = 20;
    const Graph given = graph_;
    double change = INFINITY;
    for (size_t idle = 0, round = 0;
         std::cmp_less(round, settings_.rounds < 0 ? kMostRounds : settings_.rounds) &&
         change > settings_.enough_change && idle < kMostIdleRounds;
         ++round) {
      const double last = std::exchange(change, run_once());
      idle = std::abs(change - last) < 1e-9 ? idle + 1 : 0;
    }
    for (const Link& link : links_) {
      const std::string& label = link.first.node(graph_).label();
      if (link.first.weight(graph_) == link.first.weight(given)) {
        outcome.left(label, "its weights are even with the next layer's, or under the threshold");
      } else {
        outcome.did({"equalized", "layer pair"}, label);
      }
    }
  }

 private:
  enum class Along : uint8_t { outputs, inputs };

  Channels largest_weights(const LinearLayer& layer, Along along) const {
    const WeightMatrix& matrix = layer.matrix();
    const std::span<const float> weights = layer.weight(graph_).values<float>();
    Channels largest(along == Along::outputs ? matrix.outputs() : matrix.inputs());
    matrix.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      float& own = largest[along == Along::outputs ? output : input];
      for (const float weight : weights.subspan(offset, count))
        own = std::max(own, std::abs(weight));
    });
    return largest;
  }

  void move_gains(Channels gains, const Link& link) {
    for (float& gain : gains) gain = std::isnormal(gain) ? gain : 1;
    editor_.apply(Affine::scaling(gains), link.first);
    for (float& gain : gains) gain = 1 / gain;
    editor_.scale_inputs(gains, link.second);
  }

  void even_out(const Link& link) {
    Channels written = largest_weights(link.first, Along::outputs);
    if (settings_.counts_bias && !link.first.bias_name(graph_).empty()) {
      const Channels bias = link.first.bias(graph_);
      const float discount =
          bias_discount(link.first.weight(graph_).values<float>(), bias, link.first.matrix());
      for (size_t c = 0; c < bias.size(); ++c)
        written[c] = std::max(written[c], std::abs(bias[c]) / discount);
    }
    Channels gains = largest_weights(link.second, Along::inputs);
    for (size_t c = 0; c < gains.size(); ++c)
      gains[c] = written[c] + gains[c] < settings_.threshold ? 1 : std::sqrt(gains[c] / written[c]);
    move_gains(std::move(gains), link);
  }

  void even_out(const Link& into, const Link& out_of) {
    Channels first = largest_weights(into.first, Along::outputs);
    const Channels middle = largest_weights(into.second, Along::outputs);
    Channels last = largest_weights(out_of.second, Along::inputs);
    for (size_t c = 0; c < middle.size(); ++c) {
      const float mean = std::cbrt(first[c] * middle[c] * last[c]);
      first[c] = mean / first[c];
      last[c] = last[c] / mean;
    }
    move_gains(std::move(first), into);
    move_gains(std::move(last), out_of);
  }

  bool is_triple(const Link& into, const Link& out_of) const {
    const auto is_plain = [&](const LinearLayer& layer) {
      return layer.node(graph_).is("Conv") && layer.matrix().groups() == 1;
    };
    const WeightMatrix& middle = into.second.matrix();
    return &into.second.node(graph_) == &out_of.first.node(graph_) && into.has_only_relu &&
           out_of.has_only_relu && is_plain(into.first) && is_plain(out_of.second) &&
           middle.groups() > 1 && middle.inputs() == middle.outputs();
  }

  /// Returns the sum, over the layers, of the mean change of their weights.
  double run_once() {
    std::map<const Node*, std::pair<LinearLayer, Tensor>> before;
    for (const Link& link : links_) {
      for (const LinearLayer& layer : {link.first, link.second})
        before.try_emplace(&layer.node(graph_), layer, layer.weight(graph_));
    }
    for (const Link& link : links_) {
      even_out(link);
      const auto into =
          std::ranges::find_if(links_, [&](const Link& each) { return is_triple(each, link); });
      if (into != links_.end()) even_out(*into, link);
    }
    double change = 0;
    for (const auto& [layer, old] : before | std::views::values) {
      const std::span<const float> from = old.values<float>();
      change += std::transform_reduce(
                    from.begin(), from.end(), layer.weight(graph_).values<float>().begin(), 0.0,
                    std::plus(), [](float a, float b) { return double{std::abs(a - b)}; }) /
                static_cast<double>(from.size());
    }
    return change;
  }

  Graph& graph_;
  const Settings& settings_;
  LayerEditor editor_;
  std::vector<Link> links_;
};

void uncap(const Node& clip, Rewriter& rewriter) {
  if (clip.is("Clip") && clamp_bounds(clip, rewriter.index()) == Range{0, 6})
    rewriter.finish("Relu", {clip.input(0)});
}

void equalize(const Settings& settings, const PassContext& context) {
  if (settings.replaces_relu6 &&
      Rewriter::run(context.model, uncap, &context.outcome, {"uncapped", "ReLU6 node"}) > 0)
    context.outcome.changes_function = true;
  read_constants_directly(context.model.graph);
  Equalizer(context.model.graph, settings).run(context.outcome);
}

Settings settings_in(const ConfigValue& options) {
  Settings settings;
  const auto read = [&]<typename T>(const char* key, auto& setting, T (ConfigValue::*as)() const) {
    if (const ConfigValue* value = options.find(key)) setting = std::invoke(as, *value);
  };
  if (const ConfigValue* listed = options.find("op_types_to_quantize"))
    settings.operators = operators_in(*listed);
  read("nodes_to_quantize", settings.included, &ConfigValue::texts);
  read("nodes_to_exclude", settings.excluded, &ConfigValue::texts);
  read("replace_clip6_relu", settings.replaces_relu6, &ConfigValue::flag);
  read("cle_steps", settings.rounds, &ConfigValue::integer);
  read("cle_weight_threshold", settings.threshold, &ConfigValue::number);
  read("cle_scale_append_bias", settings.counts_bias, &ConfigValue::flag);
  read("cle_total_layer_diff_threshold", settings.enough_change, &ConfigValue::number);
  if (settings.operators.empty()) settings.operators = Settings().operators;
  if (const ConfigValue* used = options.find("cle_scale_use_threshold"); used && !used->flag())
    settings.threshold = 0;
  if (settings.rounds < -1)
    throw options.at("cle_steps").error("it is no count", "Give 1 or more, or -1");
  if (const ConfigValue* method = options.find("cle_balance_method");
      method && method->text() != "max")
    settings.warnings.emplace_back("cle_balance_method has no effect: the only method is max.");
  for (const std::string& other : settings.operators) {
    if (other != "Conv" && other != "Gemm")
      settings.warnings.push_back("Listing " + other +
                                  " has no effect: only Conv and Gemm are equalized.");
  }
  return settings;
}

Rewrite prepare_equalization(const ConfigValue& options) {
  return [settings = settings_in(options)](const PassContext& context) {
    context.outcome.warnings = settings.warnings;
    for (const Words* names : {&settings.included, &settings.excluded}) {
      for (const std::string& name : *names) warn_if_no_node(name, context);
    }
    if (settings.rounds == 0) context.outcome.decline("cle_steps is 0");
    in_every_graph(std::bind_front(equalize, settings))(context);
  };
}

}  // namespace

Pass cross_layer_equalization() {
  return {.name = "cross_layer_equalization",
          .summary = "Evens out the ranges of weights between layers in a row, channel by channel.",
          .looks_for = "two Conv or Gemm nodes in a row that may be rescaled",
          .other_options = {{"op_types_to_quantize", "[Conv, Gemm]"},
                            {"nodes_to_quantize", "[]"},
                            {"nodes_to_exclude", "[]"},
                            {"replace_clip6_relu", "false"},
                            {"cle_steps", "1"},
                            {"cle_balance_method", "max"},
                            {"cle_weight_threshold", "0.5"},
                            {"cle_scale_use_threshold", "true"},
                            {"cle_scale_append_bias", "true"},
                            {"cle_total_layer_diff_threshold", "2e-7"}},
          .is_on_by_default = true,
          .prepare = prepare_equalization};
}

}  // namespace quantscope::passes
