#pragma once

#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/calibrate/statistics.h"
#include "core/encodings/encodings.h"
#include "core/quantize/settings.h"
#include "core/samples/data_split.h"
#include "core/samples/remarks.h"

// The ways from a simplified float32 model with static types to a table of encodings.

namespace quantscope::quantize {

/// What a quantizer works with, and where it says what it did.
struct QuantizeContext {
  const QuantizeSettings& settings;
  const Host& host;
  /// Null if there is no data, and then no step can be undone.
  const DataSplit* split;
  std::vector<PassResult>& steps;
  Remarks& remarks;
  align::Gains& gains;
  /// Not if the encodings have to fit the float model's own channels, as those of a side file do.
  bool may_equalize = true;
  /// No target or side file names a chip, so the model must not saturate on x86 without VNNI.
  bool is_for_any_processor = false;
};

/// All weights as codes, and the inputs of matrix products quantized as the model runs.
EncodedModel quantize_dynamically(Model model, const QuantizeContext& context);
/// It needs samples, on which it finds what would overflow.
EncodedModel convert_to_float16(Model model, const QuantizeContext& context);

}  // namespace quantscope::quantize
