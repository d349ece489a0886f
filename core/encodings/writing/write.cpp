#include "core/encodings/writing/write.h"

#include <cmath>
#include <utility>

#include "core/encodings/float16.h"
#include "core/encodings/grid.h"
#include "core/encodings/writing/operator_writer.h"
#include "core/graph/edit.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/opset.h"
#include "core/tensor/convert.h"

namespace quantscope::inline encodings {
namespace {

/// Quantizers take float16 from this opset on.
constexpr int64_t kFirstOpsetWithHalfScales = 19;

/// Wider codes do not fit float16's own digits, and a small scale loses its digits.
bool suits_float16(const Encoding& encoding) {
  const Tensor scales = Tensor::of({std::ssize(encoding.scales)}, encoding.scales);
  const std::vector<float> rounded = to_vector<float>(convert(scales, ElementType::float16));
  const auto is_near = [](float a, float b) { return std::abs(a - b) <= std::abs(a) * 0x1p-11F; };
  return bits_of(encoding.type) <= 8 && std::ranges::equal(encoding.scales, rounded, is_near);
}

class Writer {
 public:
  Writer(Model& model, const Encodings& encodings)
      : graph_(model.graph),
        encodings_(encodings),
        constants_(graph_, encodings),
        operators_(constants_, encodings),
        outputs_(graph_.outputs.begin(), graph_.outputs.end()),
        has_half_scales_(encodings.has_float16_scales &&
                         opset_of(model) >= kFirstOpsetWithHalfScales) {}

  /// Returns the nodes that are to compute in float16.
  NameSet run() && {
    std::vector<Node> nodes = std::exchange(graph_.nodes, {});
    for (const std::string& input : graph_.inputs) {
      if (encodings_.coded_ends.contains(input)) {
        add_coded_end(input, "");
      } else if (encodings_.tensors.contains(input)) {
        add_pair(input, input, seen_through_codes(input, activations_));
      }
    }
    for (Node& node : nodes) add(std::move(node));
    return std::move(half_);
  }

 private:
  const Encoding& encoding_of(const std::string& tensor) const {
    return encodings_.tensors.at(tensor);
  }

  void add_quantizer(const char* op_type, const std::string& tensor, const Coded& operands,
                     std::string output) {
    const Encoding& encoding = encoding_of(tensor);
    if (has_half_scales_ && suits_float16(encoding)) half_.insert(output);
    Node node{constants_.fresh(tensor + "_" + op_type),
              op_type,
              "",
              {operands.codes, operands.scale, operands.zero_point},
              {std::move(output)}};
    if (!encoding.per_tensor() || encoding.block_size > 0)
      node.attributes.emplace("axis", encoding.axis);
    if (encoding.block_size > 0) node.attributes.emplace("block_size", encoding.block_size);
    graph_.nodes.push_back(std::move(node));
  }

  void add_clip(const std::string& tensor, const std::string& from, const std::string& to,
                Range limits, ElementType type) {
    const auto limit = [&](const char* suffix, double value) {
      return constants_.add(tensor + suffix, convert(Tensor::of<double>({}, {value}), type));
    };
    graph_.nodes.push_back({.op_type = "Clip",
                            .inputs = {from, limit("_min", limits.min), limit("_max", limits.max)},
                            .outputs = {to}});
  }

  /// ONNX Runtime clips codes of 8 bits. For others, the numbers are clipped.
  bool clips_codes(const std::string& tensor) const {
    return encoding_of(tensor).spare != SpareCodes() && bits_of(encoding_of(tensor).type) == 8;
  }

  void add_encoder(const std::string& tensor, std::string from, const Coded& coded) {
    const Encoding& encoding = encoding_of(tensor);
    if (encoding.spare != SpareCodes() && !clips_codes(tensor)) {
      const std::string clipped = constants_.fresh(tensor + "_clipped");
      add_clip(tensor, std::exchange(from, clipped), clipped, reach_of(encoding),
               ElementType::float32);
    }
    const std::string codes =
        clips_codes(tensor) ? constants_.fresh(tensor + "_unclipped") : coded.codes;
    add_quantizer("QuantizeLinear", tensor, {from, coded.scale, coded.zero_point}, codes);
    if (clips_codes(tensor)) add_clip(tensor, codes, coded.codes, encoding.codes(), encoding.type);
  }

  const std::string& seen_through_codes(const std::string& tensor, ByName<std::string>& decoded) {
    return decoded[tensor] = constants_.fresh(tensor + "_DequantizeLinear_Output");
  }

  void add_pair(const std::string& tensor, const std::string& from, const std::string& to) {
    const Coded coded =
        constants_.with_parameters(tensor, constants_.fresh(tensor + "_QuantizeLinear_Output"));
    add_encoder(tensor, from, coded);
    add_quantizer("DequantizeLinear", tensor, coded, to);
  }

  /// For an output, `from` holds its numbers.
  void add_coded_end(const std::string& tensor, const std::string& from) {
    const Coded coded = constants_.with_parameters(tensor, tensor);
    if (!from.empty()) add_encoder(tensor, from, coded);
    add_quantizer("DequantizeLinear", tensor, coded, seen_through_codes(tensor, activations_));
    graph_.types[tensor].element = encoding_of(tensor).type;
  }

  void add_decoded_weight(const std::string& name) {
    Coded coded = constants_.codes_of(name);
    // It changes no code, and keeps the weight's width on record.
    if (clips_codes(name)) {
      const std::string clipped = constants_.fresh(name + "_clipped");
      add_clip(name, std::exchange(coded.codes, clipped), clipped, encoding_of(name).codes(),
               encoding_of(name).type);
    }
    add_quantizer("DequantizeLinear", name, coded, seen_through_codes(name, weights_));
  }

  void add(Node node) {
    redirect_reads(node, activations_);
    const std::vector<std::string> results = node.outputs;
    std::vector<Node> nodes = operators_.nodes_for(node);
    if (nodes.empty()) {
      for (const std::string& name : node.reads()) {
        if (constants_.encoding_of_weight(name) && !weights_.contains(name))
          add_decoded_weight(name);
      }
      redirect_reads(node, weights_);
      nodes.push_back(std::move(node));
    }
    std::ranges::move(nodes, std::back_inserter(graph_.nodes));
    const size_t position = graph_.nodes.size() - 1;
    for (size_t i = 0; i < results.size(); ++i) {
      const std::string& tensor = results[i];
      if (!encodings_.tensors.contains(tensor)) continue;
      if (outputs_.contains(tensor)) {
        const std::string unrounded = constants_.fresh(tensor + "_QuantizeLinear_Input");
        graph_.nodes[position].outputs[i] = unrounded;

        encodings_.coded_ends.contains(tensor) ? add_coded_end(tensor, unrounded)
                                               : add_pair(tensor, unrounded, tensor);
      } else {
        add_pair(tensor, tensor, seen_through_codes(tensor, activations_));
      }
    }
    if (encodings_.is_float16(results[0])) half_.insert(graph_.nodes[position].outputs[0]);
  }

  Graph& graph_;
  const Encodings& encodings_;
  ConstantWriter constants_;
  OperatorWriter operators_;
  NameSet outputs_;
  bool has_half_scales_;
  // What readers read in a tensor's place.
  ByName<std::string> activations_;
  ByName<std::string> weights_;
  NameSet half_;
};

/// Of the quantizers that it is written with.
int64_t opset_for(const Encoding& encoding) {
  if (encoding.packing) return 0;
  return std::max<int64_t>(encoding.block_size > 0 ? kFirstOpsetWithBlocks : 0,
                           oldest_opset_for(encoding.type));
}

}  // namespace

int64_t oldest_opset_for(ElementType codes) {
  if (codes == ElementType::float4e2m1) return 23;
  if (is_minifloat(codes)) return 19;
  if (bits_of(codes) == 2) return 25;
  return bits_of(codes) == 8 || codes == ElementType::int32 ? 13 : 21;
}

int64_t opset_to_write(const Model& model, const Encodings& encodings) {
  int64_t opset = opset_of(model);
  for (const auto& [name, encoding] : encodings.tensors)
    opset = std::max(opset, opset_for(encoding));
  return opset;
}

Model write_encodings(Model model, const Encodings& encodings) {
  convert_opset(model, opset_to_write(model, encodings));
  const auto is_half = [&](const auto& entry) { return encodings.is_float16(entry.first); };
  // Inference would stop at the runtime's own operators.
  if (std::ranges::any_of(encodings.nodes, is_half)) infer_static_types(model);
  const NameSet half = Writer(model, encodings).run();
  drop_unused(model.graph);
  if (std::ranges::count(model.graph.nodes, "com.microsoft", &Node::domain) > 0)
    model.opsets.emplace("com.microsoft", 1);
  if (!half.empty()) {
    narrow_to_float16(model, half);
    drop_unused(model.graph);
  }
  return model;
}

}  // namespace quantscope::inline encodings
