#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/options/option.h"

namespace quantscope::inline samples {

/// The data flags as the user wrote them. They are parsed in the core, so that every shell
/// accepts and refuses the same.
struct DataOptions {
  std::vector<std::string> data;  ///< each [INPUT=]PATH or INPUT=NUMBER,...
  /// Each of these five is [reference:|candidate:][INPUT=]VALUE; the most specific one wins.
  std::vector<std::string> preprocess;
  std::vector<std::string> normalize;  ///< a name for a mean and a deviation together
  std::vector<std::string> mean;
  std::vector<std::string> std;
  std::vector<std::string> color;
  std::string input_shape;  ///< name:1,3,224,224;...
  std::string labels;
  std::optional<int64_t> samples;
  std::optional<uint64_t> seed;
  std::string aipp;  ///< a static AIPP file, through which the candidate gets its images
  std::string tokenizer;
  std::optional<int64_t> sequence_length;
  std::optional<int64_t> sample_rate;
  std::optional<int64_t> hop;  ///< between the starts of audio frames
  /// In a config file, images without a mean or a deviation are meant as they are stored.
  bool is_from_config = false;

  bool operator==(const DataOptions&) const = default;
};

// clang-format off

/// All of `data` but the labels and AIPP.
inline void add_data(options::Options& options, DataOptions& data) {
  using namespace options;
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

inline void add_labels(options::Options& options, DataOptions& data) {
  using namespace options;
  add(options, Group::data, {
      {"labels", &data.labels, "PATH",
       "Lines of 'file class' or of 'class', or a folder with a folder for each class",
       {.path = Path::read}}});
}

// clang-format on

}  // namespace quantscope::inline samples
