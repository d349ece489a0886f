#include "core/compare/class_names.h"

#include "core/base/error.h"
#include "core/io/config.h"
#include "core/samples/model_config.h"

namespace quantscope::compare {
namespace {

std::vector<std::string> class_names_of(const Model& model, const Files& files) {
  try {
    for (const auto& [key, text] : model.metadata) {
      if (key != "names") continue;
      const ConfigValue given = ConfigValue::parse(text, model.path);
      if (given.is_list()) return given.texts();
      std::vector<std::string> names;
      while (const ConfigValue* name = given.find(std::to_string(names.size())))
        names.push_back(name->text());
      return names;
    }
    return read_model_config(files, model.path).class_names;
  } catch (const InputError&) {
    return {};  // other programs use the same key and file name for other things
  }
}

}  // namespace

void name_classes(const Model& reference, const Files& files, Analysis& analysis) {
  std::vector<Prediction*> predictions;
  for (SampleResult& sample : analysis.worst_samples) {
    if (!sample.answers) continue;
    for (Answer* side : {&sample.answers->reference, &sample.answers->candidate}) {
      for (Prediction& each : side->predictions) predictions.push_back(&each);
    }
  }
  if (predictions.empty()) return;
  const std::vector<std::string> names = class_names_of(reference, files);
  for (Prediction* each : predictions) {
    if (each->label >= 0 && each->label < std::ssize(names)) each->name = names[each->label];
  }
}

}  // namespace quantscope::compare
