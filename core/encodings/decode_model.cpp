// Every tensor of codes becomes a tensor of the numbers that they stand for, under the same name,
// unless an opaque node needs it. Quantizers thus become Identity nodes. One stays only where it
// holds an encoding that not all of a tensor's readers share.

#include "core/encodings/decode_model.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/float16.h"
#include "core/encodings/lift.h"
#include "core/graph/constants.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"

namespace quantscope::inline encodings {
namespace {

class Decoder {
 public:
  Decoder(const Model& model, const NameSet& half)
      : model_(model),
        index_(model.graph),
        lifted_(lift(model.graph)),
        names_(model.graph),
        result_{model} {
    for (const std::string& node : half) result_.encodings.nodes[node] = {ElementType::float16};
    for (const Node& node : model.graph.nodes) {
      if (!lifted_.nodes[index_.position(node)].is_opaque) continue;
      for (const std::string& name : node.reads()) undecoded_.insert(name);
      undecoded_.insert(node.outputs.begin(), node.outputs.end());
    }
    std::erase_if(undecoded_, [&](const auto& name) { return !lifted_.encodings.contains(name); });
  }

  EncodedModel run() && {
    decode_tensors();
    graph().nodes.clear();
    for (const Node& node : model_.graph.nodes) add(node, lifted_.nodes[index_.position(node)]);
    drop_unused(graph());
    drop_idle_quantizers();
    const GraphIndex index(graph());
    std::erase_if(result_.encodings.opaque,
                  [&](const auto& name) { return !index.producer(name); });
    return std::move(result_);
  }

 private:
  Graph& graph() { return result_.model.graph; }
  ByName<Encoding>& table() { return result_.encodings.tensors; }

  bool is_decoded(const std::string& name) const {
    return lifted_.encodings.contains(name) && !undecoded_.contains(name);
  }

  void decode_tensors() {
    for (const auto& [name, encoding] : lifted_.encodings) {
      if (!is_decoded(name)) continue;
      table().emplace(name, encoding);
      if (index_.is_output(name) || std::ranges::count(graph().inputs, name) > 0) {
        result_.encodings.coded_ends.insert(name);
        graph().types[name].element = ElementType::float32;
      } else {
        graph().types.erase(name);
      }
      const std::optional<Tensor> codes = constant_value(index_, name);
      if (!codes) continue;
      if (!encoding.fits(codes->shape())) {
        throw InputError(model_.path, std::format("the scales of '{}' do not fit its shape", name),
                         "Quantize the model again");
      }
      graph().constants[name] = dequantize(*codes, encoding);
    }
  }

  void add(const Node& node, const LiftedNode& lifted) {
    const std::string& output = node.outputs[0];
    if (lifted.is_opaque) return add_opaque(node);
    if (lifted.kind == LiftedNode::Kind::helper || graph().constant(output)) return;
    if (lifted.quantized) return add_operator(node, *lifted.quantized);
    if (lifted.kind != LiftedNode::Kind::quantizer) return graph().nodes.push_back(node);
    graph().nodes.push_back({"", "Identity", "", {node.input(0)}, {output}});
    quantizers_.insert(output);
  }

  void add_opaque(Node node) {
    result_.encodings.opaque.insert(node.outputs[0]);
    graph().nodes.push_back(std::move(node));
  }

  void add_operator(const Node& original, const QuantizedOperator& quantized) {
    Node node = quantized.float_node;
    node.domain.clear();
    for (const char* own : {"channels_last", "opset"}) node.attributes.erase(own);
    while (node.inputs.back().empty()) node.inputs.pop_back();
    if (original.is("MatMulInteger")) {
      node.inputs[0] = index_.producer(node.inputs[0])->input(0);
      result_.encodings.nodes[node.outputs[0]] = {ElementType::uint8};
    }
    std::optional<Node> encoder;
    for (const CodedOperand& operand : quantized.coded) {
      if (!undecoded_.contains(operand.tensor)) continue;
      const std::string numbers = names_.fresh(operand.tensor + "_float");
      if (operand.tensor == node.outputs[0]) {
        encoder = Node{"",
                       "QuantizeLinear",
                       "",
                       {numbers, operand.scale, operand.zero_point},
                       {std::exchange(node.outputs[0], numbers)}};
      } else {
        std::ranges::replace(node.inputs, operand.tensor, numbers);
        add_opaque({"",
                    "DequantizeLinear",
                    "",
                    {operand.tensor, operand.scale, operand.zero_point},
                    {numbers}});
      }
    }
    graph().nodes.push_back(std::move(node));
    if (encoder) add_opaque(std::move(*encoder));
  }

  void drop_idle_quantizers() {
    // A tensor's only quantizer hands it its encoding.
    const GraphIndex index(graph());
    std::erase_if(table(), [&](const auto& entry) {
      const std::string& name = entry.first;
      return !index.producer(name) && !graph().constant(name) &&
             !result_.encodings.coded_ends.contains(name);
    });
    for (const Node& node : graph().nodes) {
      const std::string& output = node.outputs[0];
      if (!quantizers_.contains(output) || !table().contains(output)) continue;
      if (index.sole_reader(node.input(0)) && !quantizers_.contains(node.input(0)) &&
          table().emplace(node.input(0), table().at(output)).second) {
        table().erase(output);
      }
    }
    std::erase_if(quantizers_, [&](const std::string& name) { return table().contains(name); });
    for (const auto& [gone, present] : drop_identities(graph(), quantizers_)) {
      for (ByName<Encoding>* entries : {&table(), &result_.encodings.nodes}) {
        if (auto entry = entries->extract(gone))
          entries->emplace(present, std::move(entry.mapped()));
      }
      if (result_.encodings.opaque.erase(gone) > 0) result_.encodings.opaque.insert(present);
    }
  }

  const Model& model_;
  GraphIndex index_;
  Lifted lifted_;
  Names names_;
  NameSet undecoded_;   ///< the codes that opaque nodes read or write
  NameSet quantizers_;  ///< by the outputs of their Identity nodes
  EncodedModel result_;
};

}  // namespace

EncodedModel decode_model(Model model) {
  const NameSet half = widen_to_float32(model);
  return Decoder(model, half).run();
}

EncodedModel decode_fully(Model model) {
  EncodedModel decoded = decode_model(std::move(model));
  if (!decoded.encodings.opaque.empty()) refuse_opaque(decoded);
  return decoded;
}

std::string opaque_operators(const EncodedModel& model) {
  NameSet all;
  for (const Node& node : model.model.graph.nodes) {
    if (model.encodings.opaque.contains(node.outputs[0])) all.insert(node.op_type);
  }
  // These are mostly opaque only because of a neighbour, which is the one to name.
  NameSet causes = all;
  std::erase_if(causes, [](const std::string& op) {
    return op.ends_with("uantizeLinear") || rearranges(op) || op == "Cast" || op == "Mul";
  });
  const NameSet& named = causes.empty() ? all : causes;
  return join(std::vector(named.begin(), named.end()));
}

void refuse_opaque(const EncodedModel& model) {
  throw InputError(
      model.model.path,
      "it computes on codes in a way that Quantscope cannot edit, with " + opaque_operators(model),
      "Give a Q/DQ model with constant scales, or the float model that it was made from");
}

}  // namespace quantscope::inline encodings
