#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/encodings/encodings.h"
#include "core/quantize/layout.h"

namespace quantscope::quantize {

/// The steps that a draft is made with.
struct Recipe {
  Rescaled source;
  bool corrects_biases = false;
  bool balances_kernels = false;
  std::vector<size_t> float_layers;
};

/// A quantized model, and what there is to say of how it came about.
struct Draft {
  EncodedModel encoded;
  size_t corrected_layers = 0;
  size_t balanced_layers = 0;
  std::vector<std::string> widened_weights;
  std::vector<std::string> float_biases;
};

/// The ranges follow one set of statistics, and the corrections are fitted to another.
Draft make_draft(const QuantLayout& layout, const Recipe& recipe,
                 const calibrate::Statistics& for_ranges, const calibrate::Statistics& fitted,
                 const Workers& workers);

/// Takes the recipe's steps on those layers' weights and biases, once the draft has its encodings.
void adjust_layers(const QuantizedLayers& layers, const Recipe& recipe, const Scheme& scheme,
                   const calibrate::Statistics& fitted, Draft& draft);

/// The entries of a table that make a layer inexact: its constants, and its results together with
/// the tensors that share their encoding.
std::vector<std::string> encoded_by(const QuantizedLayer& layer, const QuantLayout& layout,
                                    const Graph& graph);

}  // namespace quantscope::quantize
