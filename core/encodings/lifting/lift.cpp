#include "core/encodings/lifting/lift.h"

#include <unordered_map>
#include <unordered_set>

#include "core/encodings/lifting/encoding_table.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/encodings/packed_weights.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

bool is_narrow_float(ElementType type) {
  return bits_of(type) > 0 && bits_of(type) < 32 && !is_integer(type) &&
         type != ElementType::boolean;
}

class Lifter {
 public:
  explicit Lifter(const Graph& graph) : graph_(graph), index_(graph) {}

  Lifted run() && {
    result_.encodings = find_encodings(index_);
    result_.nodes = lift_nodes(index_, result_.encodings);
    result_.graph.inputs = graph_.inputs;
    for (const std::string& input : graph_.inputs) add_activation(input);

    for (const Node& node : graph_.nodes) {
      if (lifted(node).kind == LiftedNode::Kind::helper) continue;
      if (is_constant(node)) {
        computed_constants_.insert(node.outputs.begin(), node.outputs.end());
      } else if (re_encodes(node)) {
        origins_.emplace(node.outputs[0], origin(node.input(0)));
      } else {
        add_operation(node);
      }
    }
    for (const std::string& output : graph_.outputs) {
      result_.graph.outputs.push_back(origin(output));
    }
    return std::move(result_);
  }

 private:
  const LiftedNode& lifted(const Node& node) const { return result_.nodes[index_.position(node)]; }

  /// Whether its first output stands for the same numbers as its first input.
  bool re_encodes(const Node& node) const {
    if (lifted(node).kind == LiftedNode::Kind::quantizer ||
        node.op_type.ends_with("QuantizeDequantize") || node.op_type == "Identity") {
      return true;
    }
    if (node.op_type != "Cast") return false;
    const ElementType from = graph_.element_type(node.input(0));
    const ElementType to = element_type_from_onnx(node.get<int64_t>("to", 0));
    return from == to || (is_float(to) && (is_float(from) || from == ElementType::undefined));
  }

  bool is_constant(const std::string& name) const {
    return graph_.constant(name) || computed_constants_.contains(name);
  }
  bool is_constant(const Node& node) const {
    return !is_random(node.op_type) &&
           std::ranges::all_of(node.reads(), [&](const auto& name) { return is_constant(name); });
  }

  std::string origin(const std::string& name) const {
    const auto found = origins_.find(name);
    return found == origins_.end() ? name : found->second;
  }

  void add_operation(const Node& original) {
    const std::optional<QuantizedOperator>& quantized = lifted(original).quantized;
    Node node = quantized ? quantized->float_node : original;
    // With a fourth input, a FusedConv stands for an Add too.
    if (is_one_of(node.op_type, {"FusedConv", "FusedGemm", "FusedMatMul"}) &&
        node.input(3).empty()) {
      node.op_type.erase(0, std::string_view("Fused").size());
    }
    // What subgraphs read from outside becomes an operand, under its origin's name.
    std::ranges::move(node.captures(), std::back_inserter(node.inputs));
    std::erase_if(node.attributes, [](const auto& attribute) {
      return std::holds_alternative<std::shared_ptr<const Graph>>(attribute.second);
    });

    for (std::string& input : node.inputs) {
      if (is_constant(input)) add_weight(input);
      input = origin(input);
    }
    if (const auto packed = result_.graph.types.find(packed_weight_of(original));
        packed != result_.graph.types.end())
      packed->second.element = ElementType::float32;
    std::ranges::for_each(node.outputs, [&](const auto& output) { add_activation(output); });
    result_.graph.nodes.push_back(std::move(node));
  }

  /// Notes that a tensor's numbers also pass through `form`. With `look_there`, moves the tap.
  void pass_through(Stored& stored, const std::string& form, bool look_there) const {
    const auto encoding = result_.encodings.find(form);
    if (encoding != result_.encodings.end()) {
      stored.tap = form;
      stored.encoding = encoding->second;
      stored.narrowed_to = encoding->second.type;
      return;
    }
    if (look_there) {
      stored.tap = form;
      stored.encoding.reset();
    }
    const ElementType type = graph_.element_type(form);
    if (!stored.encoding && is_narrow_float(type)) stored.narrowed_to = type;
  }

  /// Follows one node from a tensor's present form to its next.
  void pass_through(Stored& stored, const Node& node) const {
    // Codes that we cannot decode are looked at once the model has decoded them.
    const bool changes_numbers = node.op_type != "Identity" && !quantizes(node) &&
                                 !(stored.encoding && (node.op_type == "Cast" || codes_of(node)));
    pass_through(stored, node.outputs[0], changes_numbers);
  }

  /// The quantizer that all readers of a tensor share, or null. Some exporters give each reader an
  /// equal copy. A dynamic one, like one that only some readers have, is part of the reader.
  const Node* shared_quantizer(const std::string& name) const {
    const std::vector<const Node*> readers = index_.value_readers(name);
    if (readers.empty() || index_.is_output(name)) return nullptr;
    const auto encoding = [&](const Node* node) -> std::optional<Encoding> {
      const auto found = result_.encodings.find(node->outputs[0]);
      return found == result_.encodings.end() ? std::nullopt : std::optional(found->second);
    };
    const Node* first = readers.front();
    const bool shared = std::ranges::all_of(readers, [&](const Node* reader) {
      return re_encodes(*reader) && reader->outputs.size() == 1 && reader->input(0) == name &&
             reader->op_type == first->op_type && reader->attributes == first->attributes &&
             encoding(reader) == encoding(first);
    });
    return shared ? first : nullptr;
  }

  void add_activation(const std::string& name) {
    if (name.empty()) return;
    Stored stored{.name = name};
    pass_through(stored, name, true);
    std::vector<Node> chain;
    for (const Node* node = shared_quantizer(name); node;
         node = shared_quantizer(node->outputs[0])) {
      pass_through(stored, *node);
      chain.push_back(*node);
      // An Identity at the end gives it another name, but not a better one.
      if (node->op_type == "Identity") continue;
      stored.name = node->outputs[0];
      stored.quantizer = chain;
    }
    result_.stored.emplace(name, std::move(stored));
  }

  void add_weight(const std::string& name) {
    if (result_.stored.contains(name)) return;
    std::vector<const Node*> chain;
    Stored stored{.name = name};
    for (const Node* node = index_.producer(name);
         node && re_encodes(*node) && node->outputs[0] == stored.name;
         node = index_.producer(stored.name)) {
      chain.insert(chain.begin(), node);
      stored.name = node->input(0);
    }
    pass_through(stored, stored.name, true);
    for (const Node* node : chain) pass_through(stored, *node);

    ValueType type{.element = stored.encoding ? ElementType::float32 : graph_.element_type(name)};
    if (const Tensor* constant = graph_.constant(stored.name)) {
      type.shape = constant->shape();
    } else if (const auto known = graph_.types.find(name); known != graph_.types.end()) {
      type.shape = known->second.shape;
    }
    result_.graph.types.emplace(name, std::move(type));
    result_.stored.emplace(name, std::move(stored));
  }

  const Graph& graph_;
  GraphIndex index_;

  std::unordered_set<std::string> computed_constants_;
  std::unordered_map<std::string, std::string> origins_;
  Lifted result_;
};

}  // namespace

Lifted lift(const Graph& graph) { return Lifter(graph).run(); }

Tensor decoded(const Lifted& lifted, const std::string& name, const Tensor& tensor) {
  const auto found = lifted.encodings.find(name);
  if (found == lifted.encodings.end() || !is_integer(tensor.type())) return tensor;
  if (!found->second.fits(tensor.shape())) {
    throw RuntimeError("the scales of '" + name + "' do not fit its shape " +
                       describe(tensor.shape()));
  }
  return dequantize(tensor, found->second);
}

}  // namespace quantscope::inline encodings
