// f(g·x) = g·f(x) holds for a gain g > 0 if f is a Relu, a pool, a move, or a sum whose operands
// all have that gain. Such nodes join the links of their operands and results. Any other reader or
// writer that cannot take the gain into its weights fixes the link at 1.

#include "core/quantize/algorithms/channel_links.h"

#include <map>

#include "core/graph/operators.h"
#include "core/quantize/gates.h"
#include "core/tensor/convert.h"

namespace quantscope::quantize {
namespace {

using Links = std::vector<uint32_t>;

/// The upper limit of a Clip from 0.
std::optional<float> cap_of(const Node& node, const Graph& graph) {
  const Tensor* low = graph.constant(node.input(1));
  const Tensor* high = graph.constant(node.input(2));
  if (!node.is("Clip") || !low || !high || to_vector<float>(*low) != std::vector<float>{0}) {
    return std::nullopt;
  }
  return to_vector<float>(*high).at(0);
}

class Linker {
 public:
  Linker(const Graph& graph, const calibrate::Statistics& statistics)
      : graph_(graph), index_(graph), statistics_(statistics) {}

  ChannelLinks run(const std::vector<Layer>& layers, const NameSet* only) && {
    std::map<size_t, const LinearLayer*> linear;
    std::set<size_t> bias_adds;
    for (const Layer& layer : layers) {
      if (!layer.linear || layer.linear->channel_axis() != 1 ||
          !index_.sole_reader(layer.linear->weight_name(graph_))) {
        continue;
      }
      linear.emplace(index_.position(layer.linear->node(graph_)), &*layer.linear);
      if (layer.linear->bias_add()) bias_adds.insert(*layer.linear->bias_add());
    }
    for (size_t at = 0; at < graph_.nodes.size(); ++at) {
      const Node& node = graph_.nodes[at];
      if (linear.contains(at)) {
        add_linear(*linear.at(at));
      } else if (is_gate_factor(node, index_)) {
        result_.gate_factors.push_back(&node);
        add_free_links(node.outputs[0], channels_of(node.input(0)));
      } else if (!bias_adds.contains(at) && !reads_shape_only(node) && !pass_through(node)) {
        for (const std::string& name : node.reads()) fix(name);
      }
    }
    for (const auto& [name, links] : result_.of_tensor) {
      const calibrate::TensorStatistics* seen = statistics_.find(name);
      const bool is_blind =
          seen ? !seen->has_channel_histograms() || seen->sums.size() != links.size()
               : result_.caps.contains(name);
      if (is_blind || index_.is_output(name)) fix(name);
    }
    if (only) fix_all_but(*only);
    renumber();
    return std::move(result_);
  }

 private:
  uint32_t root(uint32_t link) {
    while (parents_[link] != link) link = parents_[link] = parents_[parents_[link]];
    return link;
  }
  void join(uint32_t a, uint32_t b) {
    const auto [first, second] = std::minmax({root(a), root(b)});
    parents_[second] = first;
  }
  const Links* links_of(const std::string& tensor) const {
    const auto found = result_.of_tensor.find(tensor);
    return found == result_.of_tensor.end() ? nullptr : &found->second;
  }
  void fix(const std::string& tensor) {
    for (const uint32_t link : links_of(tensor) ? *links_of(tensor) : Links()) {
      join(link, ChannelLinks::kFixed);
    }
  }
  void fix_all_but(const NameSet& tensors) {
    std::set<uint32_t> free;
    for (const std::string& name : tensors) {
      for (const uint32_t link : result_.of(name, 0)) free.insert(root(link));
    }
    for (uint32_t link = 0; link < parents_.size(); ++link) {
      if (!free.contains(root(link))) join(link, ChannelLinks::kFixed);
    }
  }
  /// 0 if it is not known.
  size_t channels_of(const std::string& tensor) const {
    const Shape* shape = graph_.shape(tensor);
    return shape && shape->size() >= 2 ? static_cast<size_t>(std::max<int64_t>((*shape)[1], 0)) : 0;
  }
  size_t rank_of(const std::string& tensor) const {
    return graph_.shape(tensor) ? graph_.shape(tensor)->size() : 0;
  }

  void add_linear(const LinearLayer& layer) {
    if (!statistics_.of_input(layer, graph_)) fix(layer.input(graph_));
    add_free_links(layer.output(graph_), layer.matrix().outputs());
  }

  void add_free_links(const std::string& tensor, size_t channels) {
    Links& links = result_.of_tensor[tensor];
    while (links.size() < channels) {
      links.push_back(static_cast<uint32_t>(parents_.size()));
      parents_.push_back(links.back());
    }
  }

  /// Whether each channel of its output is made of the same channel of its first input, in a way
  /// that commutes with a gain.
  bool keeps_channels(const Node& node) const {
    const std::string& op = node.op_type;
    if (pools(op) || is_one_of(op, {"Relu", "LeakyRelu", "PRelu", "Resize"})) return true;
    if (op == "ReduceMean") return rank_of(node.outputs[0]) == rank_of(node.input(0));
    const Shape* before = graph_.shape(node.input(0));
    const bool flattens =
        reshapes(op) && before && before->size() >= 2 && rank_of(node.outputs[0]) == 2;
    return flattens &&
           std::all_of(before->begin() + 2, before->end(), [](int64_t size) { return size == 1; });
  }

  /// Gives the node's output its links, and returns whether it could.
  bool pass_through(const Node& node) {
    const std::string& output = node.outputs[0];
    const size_t channels = channels_of(output);
    if (!node.domain.empty() || channels == 0) return false;
    if (node.op_type == "Concat") return concatenate(node);
    const auto whole = [&](const std::string& name) {
      const Links* links = links_of(name);
      const bool lines_up = node.inputs.size() == 1 ||
                            !is_one_of(node.op_type, {"Add", "Sub", "Mul"}) ||
                            rank_of(name) == rank_of(output);
      return links && links->size() == channels && lines_up ? links : nullptr;
    };

    const Links* first = whole(node.input(0));
    const Links* second = whole(node.input(1));
    if (is_one_of(node.op_type, {"Add", "Sub"})) {
      if (!first || !second) return false;
      for (size_t i = 0; i < channels; ++i) join((*first)[i], (*second)[i]);
    } else if (node.op_type == "Mul" && (first || second)) {
      // One factor carries the gain, as the features do under a gate.
      fix(node.input(first ? 1 : 0));
      if (!first) first = second;
    } else if (const std::optional<float> cap = cap_of(node, graph_); cap && first) {
      result_.caps.emplace(output, *cap);
    } else if (!first || !keeps_channels(node)) {
      return false;
    } else {
      for (size_t i = 1; i < node.inputs.size(); ++i) fix(node.inputs[i]);
    }
    result_.of_tensor[output] = *first;
    return true;
  }

  bool concatenate(const Node& node) {
    if (resolve_axis(node.get<int64_t>("axis", 0), rank_of(node.outputs[0])) != 1U) return false;
    Links joined;
    for (const std::string& input : node.inputs) {
      const Links links = result_.of(input, channels_of(input));
      joined.insert(joined.end(), links.begin(), links.end());
    }
    if (joined.size() != channels_of(node.outputs[0])) return false;
    result_.of_tensor[node.outputs[0]] = std::move(joined);
    return true;
  }

  void renumber() {
    std::map<uint32_t, uint32_t> numbers = {{ChannelLinks::kFixed, ChannelLinks::kFixed}};
    for (auto& [name, links] : result_.of_tensor) {
      for (uint32_t& link : links) link = numbers.emplace(root(link), numbers.size()).first->second;
    }
    result_.count = numbers.size();
    std::erase_if(result_.of_tensor, [](const auto& entry) {
      return std::ranges::max(entry.second) == ChannelLinks::kFixed;
    });
  }

  const Graph& graph_;
  GraphIndex index_;
  const calibrate::Statistics& statistics_;
  Links parents_ = {ChannelLinks::kFixed};
  ChannelLinks result_;
};

}  // namespace

std::vector<uint32_t> ChannelLinks::of(const std::string& tensor, size_t channels) const {
  const auto found = of_tensor.find(tensor);
  return found == of_tensor.end() ? Links(channels, kFixed) : found->second;
}

ChannelLinks link_channels(const Graph& graph, const std::vector<Layer>& layers,
                           const calibrate::Statistics& statistics, const NameSet* only) {
  return Linker(graph, statistics).run(layers, only);
}

}  // namespace quantscope::quantize
