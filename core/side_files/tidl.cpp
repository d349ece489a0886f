// TIDL's quantParams prototxt: a block for each fused layer. Only the ranges in it take effect, and
// the values of the biases.

#include <algorithm>
#include <cmath>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/graph/layers.h"
#include "core/graph/operators.h"
#include "core/io/text_message.h"
#include "core/side_files/formats.h"
#include "core/targets/chip_layers.h"
#include "core/targets/scales.h"

namespace quantscope::side_files {
namespace {

/// A range that was never found has the largest floats for its ends.
constexpr double kLargestRange = 1e38;

double number_of(const TextField& field, const std::string& path) {
  const std::string_view text = field.value;
  const std::optional<double> number =
      parse_number(text.ends_with('f') ? text.substr(0, text.size() - 1) : text);
  if (!number) {
    throw InputError(
        path,
        std::format("line {}: {} is '{}', and no finite number", field.line, field.name, text),
        "Correct it there");
  }
  return *number;
}

SideEntry entry_of(const TextField& layer, bool is_symmetric, const std::string& path) {
  const TextField* name = layer.find("layer_name");
  const TextField* output = layer.find("outputs");
  const TextField* min = output ? output->find("min") : nullptr;
  const TextField* max = output ? output->find("max") : nullptr;
  if (!name || !min || !max) {
    throw InputError(path,
                     std::format("line {}: the layer lacks {}", layer.line,
                                 name ? "the min or max of its outputs" : "a layer_name"),
                     "Add it there");
  }
  const Range range{number_of(*min, path), number_of(*max, path)};
  if (range.min > range.max) {
    throw InputError(path, std::format("line {}: min is above max", min->line), "Correct it there");
  }
  const TextField* depth = layer.find("bit_depth");
  // TI's own files count it in bytes.
  const bool is_wide = depth && (number_of(*depth, path) == 2 || number_of(*depth, path) == 16);
  SideEntry entry{name->value};
  if (targets::magnitude_of(range) < kLargestRange) {
    entry.encoding = encoding_for(
        range, {integer_type(is_symmetric, is_wide ? 16 : 8), is_symmetric, false, is_symmetric});
  }
  if (const TextField* bias = layer.find("bias")) {
    for (const TextField& field : bias->fields) {
      if (field.name == "value") entry.bias.push_back(static_cast<float>(number_of(field, path)));
    }
  }
  return entry;
}

std::string_view layer_type_of(const std::string& op) {
  static const ByName<std::string_view> kTypes = {{"Conv", "Convolution"},
                                                  {"ConvTranspose", "Deconv2D"},
                                                  {"Gemm", "InnerProduct"},
                                                  {"MatMul", "InnerProduct"},
                                                  {"Add", "EltWise"},
                                                  {"Sub", "EltWise"},
                                                  {"Mul", "EltWise"},
                                                  {"Div", "EltWise"},
                                                  {"Relu", "ReLU"},
                                                  {"BatchNormalization", "BatchNorm"},
                                                  {"Softmax", "SoftMax"},
                                                  {"Split", "Slice"},
                                                  {"LayerNormalization", "LayerNorm"}};
  const auto found = kTypes.find(op);
  return pools(op) ? "Pooling" : found == kTypes.end() ? std::string_view(op) : found->second;
}

std::string tensor_block(std::string_view kind, Range range, const Encoding* encoding,
                         std::span<const float> values = {}) {
  std::string text = std::format("  {} {{\n    min: {}\n    max: {}\n    size: {}\n", kind,
                                 static_cast<float>(range.min), static_cast<float>(range.max),
                                 std::max<size_t>(values.size(), 1));
  if (encoding && bits_of(encoding->type) <= 16) {
    const int element_type =
        (bits_of(encoding->type) > 8 ? 2 : 0) + (is_signed_integer(encoding->type) ? 1 : 0);
    text += std::format("    element_type: {}\n    scale: {}\n    zero_point: 0\n", element_type,
                        1 / targets::scale_of(*encoding));
  }
  for (const float value : values) text += std::format("    value: {}\n", value);
  return text + "  }\n";
}

/// Its closing brace is left to the caller.
std::string layer_block(const std::string& name, std::string_view type, const Encoding& output) {
  Range range = targets::bounds_of(output);
  // At the lowest code itself, float rounding would decide which shift the importer takes.
  if (output.zero_points[0] == 0 && range.min < 0) range.min = -range.max;
  return std::format("layers {{\n  layer_name: {}\n  layer_type: {}\n  bit_depth: {}\n{}",
                     text_literal(name), text_literal(std::format("TIDL_{}Layer", type)),
                     bits_of(output.type) / 8, tensor_block("outputs", range, &output));
}

}  // namespace

SideEntries read_tidl(const std::string& text, const std::string& path) {
  const TextField root = parse_text_message(text, path);
  const TextField* type = root.find("quant_type");
  const bool is_symmetric = !type || (type->value != "ASYMMETRIC" && type->value != "2");
  SideEntries entries;
  for (const TextField& field : root.fields) {
    if (field.name == "layers") entries.push_back(entry_of(field, is_symmetric, path));
  }
  if (const TextField* count = root.find("num_layers");
      count && number_of(*count, path) != static_cast<double>(entries.size())) {
    throw InputError(path,
                     std::format("num_layers is {}, but it has {}", count->value,
                                 counted(entries.size(), "layer")),
                     "Correct the number, or give the whole file");
  }
  return entries;
}

SideText write_tidl(const EncodedModel& model) {
  const Graph& graph = model.model.graph;
  const ByName<Encoding>& table = model.encodings.tensors;
  const auto encoding_of = [&](const std::string& name) {
    return table.contains(name) ? &table.at(name) : nullptr;
  };
  std::vector<std::string> blocks;
  size_t asymmetric = 0;
  const auto add = [&](const std::string& name, std::string_view type) {
    asymmetric += table.at(name).zero_points[0] != 0 ? 1 : 0;
    blocks.push_back(layer_block(name, type, table.at(name)));
  };
  for (const std::string& input : graph.inputs) {
    if (table.contains(input)) add(input, "Data");
  }
  for (const Layer& layer : targets::find_chip_layers(model)) {
    if (!table.contains(layer.tensor)) continue;
    add(layer.tensor, layer_type_of(layer.head().op_type));
    if (!layer.linear) continue;
    blocks.back() += tensor_block("weights", targets::bounds_of(layer.linear->weight(graph)),
                                  encoding_of(layer.operands()[1]));
    if (const Tensor* bias = graph.constant(layer.linear->bias_name(graph))) {
      blocks.back() +=
          tensor_block("bias", targets::bounds_of(*bias), nullptr, bias->values<float>());
    }
  }
  SideText file{
      std::format("num_layers: {}\nquant_type: SYMMETRIC\ncalib_type: PERTENSOR\n", blocks.size())};
  for (const std::string& block : blocks) file.text += block + "}\n";
  if (asymmetric > 0) {
    file.warnings.push_back(std::format(
        "TIDL reads this file in its symmetric modes alone, so it holds the ranges of {} "
        "but not their zero points.",
        counted(asymmetric, "tensor")));
  }
  return file;
}

}  // namespace quantscope::side_files
