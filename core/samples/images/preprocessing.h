#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/samples/data_options.h"
#include "core/samples/images/framing.h"
#include "core/samples/inputs.h"

namespace quantscope::inline samples {

/// What the flags ask for one input on one side.
struct Preprocessing {
  std::optional<Framing> framing;
  std::vector<double> mean = {0};  ///< one value or three, in the model's channel order
  std::vector<double> std = {1};
  bool bgr = false;
};

/// Whether a flag says how the input's images are normalized, for either side.
bool states_normalization(const DataOptions& options, Inputs inputs, const InputSpec& input);

/// The flags --preprocess, --normalize, --mean, --std and --color, each
/// [reference:|candidate:][INPUT=]VALUE.
class PreprocessingFlags {
 public:
  /// One use of a flag.
  struct Setting {
    std::string_view flag;
    std::string_view side;             ///< empty for both
    const InputSpec* input = nullptr;  ///< null for all
    std::string_view value;
    std::string as_written;
  };

  /// Refuses a setting that reaches none of `image_inputs` on either side. For the candidate's
  /// `aipp_inputs`, only --preprocess and --color candidate:... count.
  PreprocessingFlags(const DataOptions& options, Inputs inputs,
                     std::span<const InputSpec* const> image_inputs,
                     std::vector<const InputSpec*> aipp_inputs);

  Preprocessing resolve(std::string_view side, const InputSpec& input) const;

 private:
  /// An input counts for more than a side.
  const Setting* most_specific(std::string_view flag, std::string_view side,
                               const InputSpec& input) const;
  void require_effect(const Setting& setting, std::span<const InputSpec* const> image_inputs) const;

  std::vector<Setting> settings_;
  std::vector<const InputSpec*> aipp_inputs_;
};

}  // namespace quantscope::inline samples
