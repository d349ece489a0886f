#include "core/jobs/model_summary.h"

#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/io/archives/deflate.h"

namespace quantscope::jobs {
namespace {

/// Tensors go by the order of their first use, so that names have no part in it.
std::string fingerprint_of(const Graph& whole) {
  uint32_t structure = 0;
  uint32_t weights = 0;
  ByName<size_t> numbers;
  for_each_graph(whole, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      std::string line = node.op_type;
      for (const std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
        for (const std::string& name : *names)
          line += std::format(" {}", numbers.emplace(name, numbers.size()).first->second);
      }
      structure = crc32(line, structure);
    }
    for (const auto& [name, constant] : graph.constants) weights += crc32(constant.chars());
  });
  return std::format("{:08x}{:08x}", structure, weights);
}

}  // namespace

ModelSummary summarize_model(const Model& model) {
  return {std::string(file_name(model.path)), form_name(form_of(model.graph)), model.producer};
}

ModelSummary summarize_reference(const Model& model) {
  ModelSummary summary = summarize_model(model);
  summary.fingerprint = fingerprint_of(model.graph);
  return summary;
}

void refuse_quantized(const Model& model) {
  const Form form = form_of(model.graph);
  if (form == Form::float32 || form == Form::float16) return;
  throw InputError(model.path,
                   form == Form::bfloat16 ? "it is in bfloat16"
                                          : "it is quantized already (" + form_name(form) + ")",
                   "Give the float32 model that it was made from");
}

ModelSummary summarize_model(const Files& files, const std::string& path) {
  return summarize_model(load_model(files, path));
}

std::vector<std::string> external_files(const Files& files, const std::string& path) {
  return external_data_paths(files, path);
}

}  // namespace quantscope::jobs
