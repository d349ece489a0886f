#include "core/config/model_inputs.h"

#include <format>

#include "core/align/input_bridge.h"
#include "core/base/strings.h"
#include "core/graph/onnx/onnx_file.h"

namespace quantscope::config {

std::vector<InputSpec> model_inputs(const Files& files, const std::string& path) {
  const Model model = load_model(files, path);
  return align::InputBridge(model, model).shared_specs();
}

std::vector<std::string> data_in_input_order(const Files& files, Inputs inputs,
                                             const std::string& list) {
  std::vector<std::string> paths;
  if (files.kind(join_path(list, "input_0.bin")) == PathKind::file) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      paths.push_back(join_path(list, std::format("input_{}.bin", i)));
    }
  } else if (files.kind(list) != PathKind::missing) {
    paths = {list};
  } else {
    for (const std::string_view path : split(list, ',')) paths.emplace_back(trim(path));
  }
  if (paths.size() != inputs.size()) {
    throw InputError("--input_data " + list,
                     std::format("it names {} for {}", counted(paths.size(), "file"),
                                 counted(inputs.size(), "input")),
                     "Give one for each of " + quoted_names(inputs) + ", in that order");
  }
  for (size_t i = 0; i < paths.size(); ++i) paths[i].insert(0, inputs[i].name + "=");
  return paths;
}

void apply_input_data(const Files& files, const std::string& path, const std::string& list,
                      DataOptions& data) {
  if (!list.empty()) data.data = data_in_input_order(files, model_inputs(files, path), list);
}

}  // namespace quantscope::config
