#include "tests/support/onnx_text.h"

#include <onnx/defs/parser.h>

#include <stdexcept>

#include "core/base/strings.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "tests/support/memory_files.h"

namespace quantscope {
namespace {

template <typename Message>
std::string serialized(const std::string& text) {
  Message message;
  const auto status = onnx::OnnxParser::Parse(message, text.c_str());
  if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  return message.SerializeAsString();
}

}  // namespace

std::string serialized_model(std::string_view text) {
  constexpr std::string_view kHeader =
      R"(<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1, "test.quantscope": 1]>)";
  return serialized<onnx::ModelProto>(
      std::string(trim(text).starts_with('<') ? "" : kHeader).append(text));
}

std::string serialized_tensor(std::string_view text) {
  return serialized<onnx::TensorProto>(std::string(text));
}

Model model_of(std::string_view text) {
  MemoryFiles files;
  files.add("model.onnx", serialized_model(text));
  return load_model(files, "model.onnx");
}

Model typed_model_of(std::string_view text) {
  Model model = model_of(text);
  infer_types(model, {});
  return model;
}

std::vector<std::string> listing(const Graph& graph) {
  std::vector<std::string> lines;
  for (const Node& node : graph.nodes) {
    lines.push_back(join(node.outputs) + " = " + node.op_type + "(" + join(node.inputs) + ")");
  }
  return lines;
}

}  // namespace quantscope
