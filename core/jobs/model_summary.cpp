#include "core/jobs/model_summary.h"

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/graph/onnx/onnx_file.h"

namespace quantscope::jobs {

ModelSummary summarize_model(const Model& model) {
  return {std::string(file_name(model.path)), form_name(form_of(model.graph)), model.producer};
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
