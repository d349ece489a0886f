// What shows how a model's images are normalized, if no flag says it.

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
  std::string source;   ///< "preprocessor_config.json", "the labels"
  std::string framing;  ///< a value of --preprocess, if the source has one
  bool is_from_encoding = false;
};

/// The path of the preprocessor_config.json that goes with a model.
std::optional<std::string> preprocessor_config_of(const std::string& model, const Files& files);

/// From a preprocessor_config.json beside the model, or else from the model's metadata. Throws
/// InputError if that file is malformed.
std::optional<NormalizationEvidence> declared_normalization(const Model& model, const Files& files);

/// From an input of integers, or from a graph that normalizes its input itself.
std::optional<NormalizationEvidence> built_in_normalization(const Model& model,
                                                            const InputSpec& input);

/// Those of `choices` with which the labels rank as well as with any. None if the model is no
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
