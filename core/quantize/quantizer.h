#pragma once

#include <optional>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/encodings/encodings.h"
#include "core/quantize/judge.h"
#include "core/quantize/settings.h"
#include "core/quantize/statistics.h"
#include "core/samples/remarks.h"

// The three ways from a simplified float32 model with static types to a table of encodings.

namespace quantscope {

/// What a quantizer works with, and where it says what it did.
struct Workshop {
  const QuantizeSettings& settings;
  const Host& host;
  /// Both null if there is no data, and then no step can be undone.
  const CalibrationSet* samples;
  const Judge* judge;
  std::vector<PassResult>& steps;
  Remarks& remarks;
  Gains& gains;
  /// Not if the encodings have to fit the float model's own channels, as those of a side file do.
  bool may_equalize = true;
};

/// The activations of which static quantization needs statistics, whatever its settings.
std::vector<std::string> tensors_to_calibrate(const Graph& graph);

/// Precision levels 0 to 2.
EncodedModel quantize_statically(Model model, const Calibration& calibration,
                                 const Workshop& workshop);
/// Level 3: all weights as codes, and the inputs of matrix products quantized as the model runs.
EncodedModel quantize_dynamically(Model model, const Workshop& workshop);
/// Level 4. It needs samples, on which it finds what would overflow.
EncodedModel convert_to_float16(Model model, const Workshop& workshop);

}  // namespace quantscope
