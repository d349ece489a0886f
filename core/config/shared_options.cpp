#include "core/config/shared_options.h"

#include "core/base/strings.h"
#include "core/targets/target_file.h"

namespace quantscope::config {

// clang-format off

void add_random_inputs(Options& options, bool& is_allowed) {
  add(options, Group::data, {
      {"random-inputs", &is_allowed, "",
       "Calibrate on random values where an input has no data. The model is only a trial",
       {.label = "Trial without data", .is_basic = true}}});
}

void add_task(Options& options, std::string& task, std::vector<std::string>& main_outputs,
              std::string_view excludes) {
  add(options, Group::results, {
      {"task", &task, "TASK", 
       "classification, detection, segmentation, language-model, embedding, token-classification, "
       "transcription or regression",
       {.default_value = "guessed",
        .choices = {{"classification"}, {"detection"}, {"segmentation"}, {"language-model"},
                    {"embedding"}, {"token-classification"}, {"transcription"}, {"regression"}},
        .excludes = excludes, .not_in = kConfig, .label = "Task"}},
      {"main-output", &main_outputs, "NAME", "An output that decides the verdict",
       {.default_value = "all but caches and state", .excludes = excludes, .not_in = kConfig,
        .label = "Outputs"}}});
}

void add_diagnosis(Options& options, bool& diagnose) {
  add(options, Group::results, {
      {"no-diagnosis", Negated{&diagnose}, "", "Only measure: no findings, impact, ladder or latency",
       {.not_in = kConfig, .label = "Skip the diagnosis, to save time", .is_basic = true}}});
}

void add_target(Options& options, Group group, std::string& target, const std::string& purpose) {
  add(options, group, {
      {"target", &target, "NAME",
       purpose + ": " + join(targets::builtin_target_names()) + ", or a JSON file",
       {.default_value = "no chip", .path = Path::read, .label = "Chip", .is_basic = true}}});
}

void add_fusion(Options& options, bool& fusion) {
  add(options, Group::running, {
      {"fusion", OnOff{&fusion}, "on|off",
       "on: integer kernels, as deployed. off: as the ONNX standard defines it",
       {.default_value = "off", .label = "Fuse Q/DQ into integer kernels"}}});
  add(options, Group::msprobe, {
      {"onnx_fusion_switch", OnOff{&fusion}, "True|False", "Or -ofs. As --fusion",
       {.excludes = "fusion", .not_in = kOnlyCommandLine}}});
}

void add_side_files(Options& options, Group group, std::vector<std::string>& side_files) {
  add(options, group, {
      {"side-file", &side_files, "PATH", "A vendor's names or scales that lie outside the dump",
       {.path = Path::read}}});
}

void add_write_encodings(Options& options, std::string& path) {
  add(options, Group::results, {
      {"write-encodings", &path, "FILE",
       "Write the encodings as .prototxt (TIDL), .encodings (AIMET), .cache (TensorRT) or "
       "quant_info.json",
       {.choices = {{"prototxt", "TIDL's quantParams"}, {"encodings", "AIMET's encodings"},
                    {"cache", "TensorRT's cache"},
                    {"quant_info.json", "Vitis AI's quant_info.json"}},
        .path = Path::written, .not_in = kConfig | kShards, .label = "Side file",
        .is_basic = true}}});
}

// clang-format on

}  // namespace quantscope::config
