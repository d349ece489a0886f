// float16 becomes float32: in constants, attributes, Cast nodes, scales, inputs and outputs. The
// results are no longer rounded after each node, so they move a little.
//
// With `subgraphs_to_include`, only the nodes on paths from its start nodes to its end nodes are
// widened, between Cast nodes, and the inputs and outputs stay as they are.

#include <algorithm>

#include "core/base/strings.h"
#include "core/encodings/float16.h"
#include "core/graph/subgraphs.h"
#include "core/passes/passes.h"
#include "core/passes/rewriter.h"
#include "core/tensor/convert.h"

namespace quantscope::passes {
namespace {

using enum ElementType;
constexpr auto kRegions = "subgraphs_to_include";

void widen_all(const PassContext& context) {
  size_t tensors = 0;
  for_each_graph(context.model.graph, [&](const Graph& graph) {
    for (const std::string& name : tensors_in_order(graph))
      tensors += graph.element_type(name) == float16 ? 1 : 0;
  });
  widen_everything(context.model.graph);
  if (tensors > 0) context.outcome.did_all("widened " + counted(tensors, "tensor"), tensors);
}

/// The first outputs of the listed nodes.
std::vector<std::string> nodes_in(const ConfigValue& list, const Graph& graph) {
  std::vector<std::string> labels;
  for (const Node& node : graph.nodes) labels.push_back(node.label());
  std::vector<std::string> outputs;
  for (const std::string& name : list.texts()) {
    const auto at = static_cast<size_t>(std::ranges::find(labels, name) - labels.begin());
    if (at == labels.size()) {
      throw list.error("the model has no node '" + name + "'",
                       "The nearest is '" + closest_word(name, labels) + "'");
    }
    outputs.push_back(graph.nodes[at].outputs[0]);
  }
  return outputs;
}

/// By their first outputs. A side without nodes sets no bound.
NameSet nodes_between(const ConfigValue& region, const Graph& graph) {
  const std::vector<std::string> starts = nodes_in(region.items()[0], graph);
  const std::vector<std::string> ends = nodes_in(region.items()[1], graph);
  NameSet reached;
  const auto is_reached = [&](const std::string& name) { return reached.contains(name); };
  for (const Node& node : GraphIndex(graph).extract(ends.empty() ? graph.outputs : ends).nodes) {
    if (starts.empty() || std::ranges::count(starts, node.outputs[0]) > 0 ||
        std::ranges::any_of(node.reads(), is_reached)) {
      reached.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  return reached;
}

class RegionWidener {
 public:
  explicit RegionWidener(NameSet region) : region_(std::move(region)) {}

  void operator()(const Node& node, Rewriter& rewriter) {
    const auto is_half = [&](const std::string& name) {
      return rewriter.graph().element_type(name) == float16;
    };
    const std::vector<std::string> reads = node.reads();
    if (!region_.contains(node.outputs[0]) ||
        (std::ranges::none_of(reads, is_half) && std::ranges::none_of(node.outputs, is_half))) {
      return;
    }
    for (const std::string& name : reads) {
      if (is_half(name) && !twins_.contains(name)) twins_[name] = widened(name, rewriter);
    }
    Graph alone{.nodes = {node}};
    widen_everything(alone);
    Node& wide = alone.nodes[0];
    redirect_reads(wide, twins_);
    // Those that nothing outside the region reads are dropped as unused.
    std::vector<Node> casts;
    for (std::string& name : wide.outputs) {
      if (!is_half(name)) continue;
      casts.push_back(cast_node(twins_[name] = rewriter.fresh(name + "_float32"), name, float16));
      name = twins_[name];
    }
    rewriter.put(wide);
    for (const Node& cast : casts) rewriter.put(cast);
  }

 private:
  static std::string widened(const std::string& name, Rewriter& rewriter) {
    if (const Tensor* constant = rewriter.graph().constant(name))
      return rewriter.named_constant(name + "_float32", convert(*constant, float32));
    const std::string twin = rewriter.fresh(name + "_float32");
    rewriter.put(cast_node(name, twin, float32));
    return twin;
  }

  NameSet region_;
  ByName<std::string> twins_;  ///< in float32
};

void widen_regions(const ConfigValue& regions, const PassContext& context) {
  NameSet nodes;
  for (const ConfigValue& region : regions.items())
    nodes.merge(nodes_between(region, context.model.graph));
  context.outcome.decline("no node in float16 lies between the listed ones");
  Rewriter::run(context.model, RegionWidener(std::move(nodes)), &context.outcome,
                {"widened", "node"});
}

Rewrite prepare_fp32_conversion(const ConfigValue& options) {
  const ConfigValue* regions = options.find(kRegions);
  if (!regions || regions->items().empty()) return widen_all;
  for (const ConfigValue& region : regions->items()) {
    if (region.items().size() != 2)
      throw region.error("it is not a pair of lists", "Write it as [[start nodes], [end nodes]]");
  }
  return std::bind_front(widen_regions, *regions);
}

}  // namespace

Pass convert_fp16_to_fp32() {
  return {.name = "convert_fp16_to_fp32",
          .summary = "Widens float16 to float32, everywhere or between some nodes.",
          .looks_for = "tensor in float16",
          .effect = Effect::changes_function,
          .other_options = {{kRegions, "[]"}},
          .prepare = prepare_fp32_conversion};
}

}  // namespace quantscope::passes
