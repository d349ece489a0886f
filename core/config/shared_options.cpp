#include "core/config/shared_options.h"

#include "core/base/strings.h"
#include "core/targets/target_file.h"

namespace quantscope::config {

// clang-format off

void add_data(Options& options, DataOptions& data) {
  add(options, Group::data, {
      {"data", &data.data, "[INPUT=]PATH",
       "A folder, zip, list file, image, text, recording, npy, npz, pb or bin[:TYPE]; or "
       "INPUT=NUMBER. Inputs without data get random values",
       {.path = Path::read}}});
  add(options, Group::images, {
      {"preprocess", &data.preprocess, "MODE",
       "stretch, crop or letterbox, then any of :opencv, :area, :pillow, :bicubic, :floor, "
       ":squash, :SHARE, :top-left and :GREY",
       {.default_value = "as the config says, or stretch",
        .choices = {{"stretch", "Stretch"}, {"crop", "Centre crop"}, {"letterbox", "Letterbox"}},
        .label = "Resize", .is_basic = true}},
      {"normalize", &data.normalize, "NAME",
       "imagenet, unit (0..1), signed (-1..1) or none (as stored)",
       {.default_value = "from the files or labels",
        .choices = {{"imagenet", "ImageNet"}, {"unit", "0 to 1"}, {"signed", "−1 to 1"},
                    {"none", "0 to 255"}},
        .label = "Range", .is_basic = true}},
      {"mean", &data.mean, "R,G,B", "Subtracted, on the 0..255 scale",
       {.label = "Mean", .is_basic = true}},
      {"std", &data.std, "R,G,B", "Divided by, on the 0..255 scale",
       {.label = "Deviation", .is_basic = true}},
      {"color", &data.color, "ORDER", "rgb or bgr",
       {.default_value = "rgb", .choices = {{"rgb", "RGB"}, {"bgr", "BGR"}},
        .label = "Colour order", .is_basic = true}}});
  add(options, Group::data, {
      {"input-shape", &data.input_shape, "NAME:N,N,...",
       "Settles dynamic sizes: 'name:1,3,224,224;...'",
       {.aliases = "--input_shape", .label = "Shape", .is_basic = true}},
      {"samples", &data.samples, "N",
       "Use the first N samples, or N from all over a tree of classes",
       {.default_value = "all", .least = 1, .label = "Samples", .is_basic = true}},
      {"seed", &data.seed, "N", "For random inputs", {.least = 0, .label = "Random seed"}},
      {"tokenizer", &data.tokenizer, "FILE", "A tokenizer.json, for text",
       {.default_value = "the one beside the model", .path = Path::read}},
      {"sequence-length", &data.sequence_length, "N",
       "The tokens of a language model's chunk, or the most of a sentence",
       {.default_value = "128 or 512", .least = 1, .label = "Tokens"}},
      {"sample-rate", &data.sample_rate, "HZ", "The rate that the model takes its audio at",
       {.default_value = "as the config says, or 16000", .least = 1000, .most = 400'000,
        .label = "Audio rate"}},
      {"hop", &data.hop, "N", "From one frame of audio to the next",
       {.default_value = "a frame's length", .least = 1, .label = "Audio hop"}}});
}

void add_labels(Options& options, DataOptions& data) {
  add(options, Group::data, {
      {"labels", &data.labels, "PATH",
       "Lines of 'file class' or of 'class', or a folder with a folder for each class",
       {.path = Path::read}}});
}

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
      {"no-diagnosis", Negated{&diagnose}, "", "Only measure: no findings, no impact and no ladder",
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
