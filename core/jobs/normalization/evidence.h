// What shows how a model's images are framed and normalized, if no flag says it.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/graph/graph.h"
#include "core/samples/images/normalization.h"
#include "core/samples/inputs.h"

namespace quantscope::jobs {

struct NormalizationEvidence {
  ImageNormalization normalization;
  std::string source;  ///< "preprocessor_config.json", "the labels"
  bool is_from_encoding = false;
};

struct FramingEvidence {
  std::string preprocess;  ///< a value of --preprocess
  std::string source;
  int64_t height = 0;  ///< of the result; 0 if the source does not say
  int64_t width = 0;
  /// What else the source asks for, which --preprocess cannot do: "padding".
  std::vector<std::string> unsupported;
};

/// The path of the config that says how a model's images are prepared: Transformers'
/// preprocessor_config.json, or else timm's config.json.
std::optional<std::string> preprocessor_config_of(const std::string& model, const Files& files);

/// From that config, or else from the model's metadata. Both throw InputError if it is malformed.
std::optional<NormalizationEvidence> declared_normalization(const Model& model, const Files& files);
std::optional<FramingEvidence> declared_framing(const Model& model, const Files& files);

/// From an input of integers, or from a graph that normalizes its input itself.
std::optional<NormalizationEvidence> built_in_normalization(const Model& model,
                                                            const InputSpec& input);

/// The `choices` that the labels do not rule out, the best first. None if the model is no
/// classifier, or does no better than chance. `open` gives the samples under one of them.
using OpenNormalized = std::function<std::unique_ptr<Samples>(const ImageNormalization&)>;
std::vector<ImageNormalization> best_by_labels(const Model& model,
                                               std::vector<ImageNormalization> choices,
                                               const OpenNormalized& open, const Host& host);

/// The values that a quantized model was calibrated to take at an input.
struct InputEncoding {
  Range reach;
  /// All of the model's ranges are centred on 0, so data from 0 to 1 gave -1..1 too.
  bool is_symmetric = false;
  bool is_power_of_two = false;  ///< the reach may then be up to twice that of the data

  /// Whether a calibration on values in that range gives this encoding.
  bool follows_from(Range data, double tolerance) const;
};

/// Nothing unless the input is quantized as it is, under one scale.
std::optional<InputEncoding> input_encoding(const Model& quantized, const std::string& input);

}  // namespace quantscope::jobs
