// New tensors are named as ONNX Runtime's quantizer names them, which its debugging tools rely on.

#include "core/encodings/write.h"

#include <utility>

#include "core/encodings/float16.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/opset.h"
#include "core/tensor/convert.h"

namespace quantscope::inline encodings {
namespace {

class Writer {
 public:
  Writer(Graph& graph, const Encodings& encodings)
      : graph_(graph),
        encodings_(encodings),
        names_(graph),
        outputs_(graph.outputs.begin(), graph.outputs.end()) {}

  void run() && {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (const std::string& input : graph_.inputs) {
      if (encodings_.coded_ends.contains(input)) {
        add_coded_end(input, "");
      } else if (encodings_.tensors.contains(input)) {
        add_pair(input, input, seen_through_codes(input));
      }
    }
    for (Node& node : nodes) {
      encodings_.is_dynamic(node.outputs[0]) ? add_dynamic(node) : add(std::move(node));
    }
    drop_unused(graph_);
  }

 private:
  /// The operands of a DequantizeLinear: codes, scale and zero point.
  using Coded = std::vector<std::string>;

  std::string add_constant(const std::string& wish, Tensor value) {
    return graph_.constants.emplace(names_.fresh(wish), std::move(value)).first->first;
  }

  Coded with_parameters(const std::string& tensor, std::string codes) {
    const Encoding& encoding = encodings_.tensors.at(tensor);
    Shape shape;
    if (!encoding.per_tensor()) shape = {std::ssize(encoding.scales)};
    if (encoding.block_size > 0) {
      shape = graph_.constants.at(tensor).shape();
      int64_t& size = shape[*resolve_axis(encoding.axis, shape.size())];
      size = (size + encoding.block_size - 1) / encoding.block_size;
    }
    return {std::move(codes), add_constant(tensor + "_scale", Tensor::of(shape, encoding.scales)),
            add_constant(tensor + "_zero_point",
                         convert(Tensor::of(shape, encoding.zero_points), encoding.type))};
  }

  void add_quantizer(const char* op_type, const std::string& tensor, Coded inputs,
                     std::string output) {
    const Encoding& encoding = encodings_.tensors.at(tensor);
    Node node{
        names_.fresh(tensor + "_" + op_type), op_type, "", std::move(inputs), {std::move(output)}};
    if (!encoding.per_tensor()) node.attributes.emplace("axis", encoding.axis);
    if (encoding.block_size > 0) node.attributes.emplace("block_size", encoding.block_size);
    graph_.nodes.push_back(std::move(node));
  }

  const std::string& seen_through_codes(const std::string& tensor) {
    return decoded_[tensor] = names_.fresh(tensor + "_DequantizeLinear_Output");
  }

  void add_pair(const std::string& tensor, const std::string& from, const std::string& to) {
    const Coded coded = with_parameters(tensor, names_.fresh(tensor + "_QuantizeLinear_Output"));
    add_quantizer("QuantizeLinear", tensor, {from, coded[1], coded[2]}, coded[0]);
    add_quantizer("DequantizeLinear", tensor, coded, to);
  }

  /// For an output, `from` holds its numbers.
  void add_coded_end(const std::string& tensor, const std::string& from) {
    const Coded coded = with_parameters(tensor, tensor);
    if (!from.empty()) add_quantizer("QuantizeLinear", tensor, {from, coded[1], coded[2]}, tensor);
    add_quantizer("DequantizeLinear", tensor, coded, seen_through_codes(tensor));
    graph_.types[tensor].element = encodings_.tensors.at(tensor).type;
  }

  const Coded& codes_of_constant(const std::string& name) {
    const auto [entry, is_new] = constants_.try_emplace(name);
    if (is_new) {
      const Tensor codes = nearest_codes(graph_.constants.at(name), encodings_.tensors.at(name));
      // A lifted weight has the name of its codes, by which the user knows it.
      const bool was_lifted = name.ends_with("_quantized") && !outputs_.contains(name);
      if (was_lifted) {
        graph_.constants.at(name) = codes;
        graph_.types.erase(name);
      }
      entry->second =
          with_parameters(name, was_lifted ? name : add_constant(name + "_quantized", codes));
    }
    return entry->second;
  }

  void add(Node node) {
    for (const std::string& name : node.reads()) {
      if (graph_.constant(name) && encodings_.tensors.contains(name) && !decoded_.contains(name)) {
        add_quantizer("DequantizeLinear", name, codes_of_constant(name), seen_through_codes(name));
      }
    }
    redirect_reads(node, decoded_);
    const size_t position = graph_.nodes.size();
    const std::vector<std::string> results = node.outputs;
    graph_.nodes.push_back(std::move(node));
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string& tensor = results[i];
      if (!encodings_.tensors.contains(tensor)) continue;
      if (outputs_.contains(tensor)) {
        const std::string unrounded = names_.fresh(tensor + "_QuantizeLinear_Input");
        graph_.nodes[position].outputs[i] = unrounded;
        encodings_.coded_ends.contains(tensor) ? add_coded_end(tensor, unrounded)
                                               : add_pair(tensor, unrounded, tensor);
      } else {
        add_pair(tensor, tensor, seen_through_codes(tensor));
      }
    }
  }

  /// y = (x_q − x_zero)·(w_q − w_zero) · x_scale·w_scale
  void add_dynamic(const Node& product) {
    const std::string& input = product.input(0);
    const std::string& output = product.outputs[0];
    Coded& x = dynamic_[input];
    if (x.empty()) {
      x = {names_.fresh(input + "_quantized"), names_.fresh(input + "_scale"),
           names_.fresh(input + "_zero_point")};
      add({names_.fresh(input + "_QuantizeLinear"), "DynamicQuantizeLinear", "", {input}, x});
    }
    const Coded& w = codes_of_constant(product.input(1));
    const std::string sums = names_.fresh(output + "_quantized");
    const std::string widened = names_.fresh(output + "_cast");
    const std::string scales = names_.fresh(output + "_scales");
    add({.op_type = "Mul", .inputs = {x[1], w[1]}, .outputs = {scales}});
    graph_.nodes.push_back({product.name, "MatMulInteger", "", {x[0], w[0], x[2], w[2]}, {sums}});
    add(cast_node(sums, widened, ElementType::float32));
    add({.op_type = "Mul", .inputs = {widened, scales}, .outputs = {output}});
  }

  Graph& graph_;
  const Encodings& encodings_;
  Names names_;
  NameSet outputs_;
  ByName<std::string> decoded_;  ///< what readers read in a tensor's place
  ByName<Coded> constants_;
  ByName<Coded> dynamic_;
};

}  // namespace

int64_t oldest_opset_for(ElementType codes) {
  return bits_of(codes) == 8 || codes == ElementType::int32 ? 13 : 21;
}

Model write_encodings(Model model, const Encodings& encodings) {
  int64_t opset = opset_of(model);
  for (const auto& [name, encoding] : encodings.tensors) {
    opset = std::max(opset, encoding.block_size > 0 ? 21 : oldest_opset_for(encoding.type));
  }
  convert_opset(model, opset);
  NameSet half;
  for (const auto& [node, encoding] : encodings.nodes) {
    if (encoding.type == ElementType::float16) half.insert(node);
  }
  if (!half.empty()) narrow_to_float16(model, half);
  Writer(model.graph, encodings).run();
  return model;
}

}  // namespace quantscope::inline encodings
