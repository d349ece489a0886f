#include "core/jobs/model_summary.h"

#include "core/encodings/form.h"
#include "core/graph/onnx_file.h"

namespace quantscope {

ModelSummary summarize_model(const Model& model) {
  return {std::string(file_name(model.path)), form_of(model.graph), model.producer};
}

ModelSummary summarize_model(const Files& files, const std::string& path) {
  return summarize_model(load_model(files, path));
}

std::vector<std::string> external_files(const Files& files, const std::string& path) {
  return external_data_paths(files, path);
}

}  // namespace quantscope
