#pragma once

#include <string>
#include <vector>

#include "core/encodings/encodings.h"
#include "core/quantize/placement.h"
#include "core/quantize/settings.h"
#include "core/stats/figures.h"

namespace quantscope::quantize {

/// Activations with one encoding, so that their values are rounded once: both sides of a
/// pass_through, and a Concat with those operands that nothing else reads.
struct RangeGroup {
  std::vector<std::string> tensors;
  /// Those whose values are put to use. After a MaxPool, for one, only the maxima count.
  std::vector<std::string> deciders;
  /// Whether they come straight from the caller or go on to it: no later layer reduces the error of
  /// a clipped value there.
  bool is_at_an_end = false;
  /// Beyond it, no reader's result changes by half a code.
  Range relevant;
  /// If they are an output's scores or their logits, the value of a confident score; otherwise 0.
  double confident_score = 0;
  /// Whether a product with a float result reads them. In a transformer, the rare large values
  /// there matter most.
  bool feeds_a_float_result = false;
};

/// Whether the tensor reaches an output other than a cache, with nothing but moves and a Softmax
/// on the way.
bool is_a_result(const std::string& tensor, const GraphIndex& index);

std::vector<RangeGroup> find_range_groups(const Graph& graph, const std::vector<Layer>& layers,
                                          const Grid& grid);
/// Those that a quantized model has: where pass-through and Concat nodes keep an encoding as it is.
std::vector<RangeGroup> find_range_groups(const EncodedModel& model, const Grid& grid);

}  // namespace quantscope::quantize
