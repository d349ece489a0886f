#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/config/quantize_flags.h"
#include "core/graph/graph_index.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/operators.h"

namespace quantscope::config {
namespace {

class Selector {
 public:
  Selector(const Graph& original, const Graph& simplified)
      : original_(original), simplified_(simplified) {}

  /// Those that a word stands for: a node's name, a tensor's, or an operator's.
  NameSet nodes_called(const std::string& word, Remarks& remarks) const {
    NameSet nodes;
    bool is_known = false;
    for (const GraphIndex* index : {&original_, &simplified_}) {
      for (const Node& node : index->graph().nodes) {
        const bool is_named = node.name == word || std::ranges::count(node.outputs, word) > 0;
        is_known |= is_named || node.op_type == word;
        if (index == &simplified_ && (is_named || node.op_type == word)) {
          nodes.insert(node.outputs[0]);
        } else if (const Node* heir =
                       is_named ? simplified_.producer(heir_of(node.outputs[0])) : nullptr) {
          nodes.insert(heir->outputs[0]);
        }
      }
    }
    if (!nodes.empty()) return nodes;
    const std::vector<std::string> operators = standard_operators();
    if (!is_known && std::ranges::count(operators, word) == 0) {
      std::vector<std::string> words = operators;
      for (const Node& node : original_.graph().nodes) {
        words.insert(words.end(), {node.label(), node.outputs[0], node.op_type});
      }
      throw InputError("--keep-float (ignore_op_names, ignore_op_types) " + word,
                       "the model has no such node, and ONNX no such operator",
                       std::format("The nearest is '{}'", closest_word(word, words)));
    }
    remarks.warnings.push_back(
        std::format("Keeping '{}' in float has no effect: {}.", word,
                    is_known ? "it was simplified away" : "the model has none"));
    return nodes;
  }

  /// By their names in the simplified graph, and without constants.
  std::vector<std::string> tensors_called(const std::vector<std::string>& names,
                                          std::string_view setting) const {
    std::vector<std::string> tensors;
    for (const std::string& name : names) {
      const std::string heir = heir_of(name);
      if (is_activation(simplified_, heir)) {
        tensors.push_back(heir);
      } else if (!is_activation(original_, name) && !original_.graph().constant(name)) {
        std::vector<std::string> all = original_.graph().inputs;
        for (const Node& node : original_.graph().nodes)
          std::ranges::copy(node.outputs, std::back_inserter(all));
        throw InputError(std::format("{} {}", setting, name), "the model has no such tensor",
                         std::format("The nearest is '{}'", closest_word(name, all)));
      }
    }
    if (tensors.empty()) {
      throw InputError(setting, "it names no tensor that depends on the inputs",
                       "Name one or more");
    }
    return tensors;
  }

  NameSet ancestors_of(const std::vector<std::string>& tensors) const {
    NameSet nodes;
    for (const Node& node : simplified_.extract(tensors).nodes) nodes.insert(node.outputs[0]);
    return nodes;
  }

  NameSet descendants_of(const std::vector<std::string>& tensors) const {
    NameSet reached(tensors.begin(), tensors.end());
    NameSet nodes;
    for (const Node& node : simplified_.graph().nodes) {
      if (std::ranges::none_of(node.reads(), [&](auto& name) { return reached.contains(name); }))
        continue;
      reached.insert(node.outputs.begin(), node.outputs.end());
      nodes.insert(node.outputs[0]);
    }
    return nodes;
  }

 private:
  static bool is_activation(const GraphIndex& index, const std::string& name) {
    return index.producer(name) || std::ranges::count(index.graph().inputs, name) > 0;
  }

  /// What became of a tensor: a no-op's is its input, and a layer's that of what was folded into
  /// it.
  std::string heir_of(std::string tensor) const {
    const auto is_gone = [&] { return !is_activation(simplified_, tensor); };
    for (const Node* node = original_.producer(tensor);
         is_gone() && node && is_one_of(node->op_type, {"Identity", "Dropout", "Cast"});
         node = original_.producer(tensor)) {
      tensor = node->input(0);
    }
    while (is_gone() && original_.producer(tensor) && !simplified_.graph().constant(tensor) &&
           original_.sole_reader(tensor)) {
      tensor = original_.sole_reader(tensor)->outputs[0];
    }
    return tensor;
  }

  GraphIndex original_;
  GraphIndex simplified_;
};

}  // namespace

void select_nodes(const QuantizeRequest& request, const Graph& original, const Graph& simplified,
                  quantize::QuantizeSettings& settings, Remarks& remarks) {
  const Selector selector(original, simplified);
  NameSet in_float_regions;
  for (size_t i = 0; i < request.regions.size(); ++i) {
    const std::string setting = std::format("custom_setting[{}]", i);
    quantize::Region& region = settings.regions[i];
    const NameSet before = selector.ancestors_of(
        selector.tensors_called(request.regions[i].outputs, setting + ".output_names"));
    region.nodes = selector.descendants_of(
        selector.tensors_called(request.regions[i].inputs, setting + ".input_names"));
    std::erase_if(region.nodes, [&](const std::string& node) { return !before.contains(node); });
    if (region.nodes.empty()) {
      throw InputError(setting, "no node lies between its input_names and its output_names",
                       "Check that the outputs follow from the inputs");
    }
    const std::optional<int64_t> level = request.regions[i].precision_level;
    if (!level) continue;
    for (const std::string& node : region.nodes) in_float_regions.erase(node);
    if (*level >= kDynamicLevel) {
      in_float_regions.insert(region.nodes.begin(), region.nodes.end());
    }
  }
  if (settings.format == quantize::Format::static_integers)
    settings.float_nodes = std::move(in_float_regions);

  for (const std::string& word : request.keep_float) {
    settings.float_nodes.merge(selector.nodes_called(word, remarks));
  }
  if (request.truncate.empty()) return;
  const NameSet kept = selector.ancestors_of(
      selector.tensors_called(request.truncate, "--truncate (truncate_var_names)"));
  for (const Node& node : simplified.nodes) {
    if (!kept.contains(node.outputs[0])) settings.float_nodes.insert(node.outputs[0]);
  }
}

}  // namespace quantscope::config
