#pragma once

#include "core/config/quantize_request.h"
#include "core/quantize/settings.h"

// From a request's words to the quantizer's settings. These throw InputError.

namespace quantscope::config {

/// The precision levels above those of static quantization, by XSlim's numbers.
inline constexpr int kDynamicLevel = 3;
inline constexpr int kFloat16Level = 4;
inline constexpr int kSimplifyOnlyLevel = 100;

/// A weights-only model counts as a dynamic one: neither has a range for any activation.
int precision_level_of(quantize::Format format);

/// The request with the defaults that a config would not have, so that its config makes its model.
QuantizeRequest with_defaults_named(QuantizeRequest request);

/// As given, or else its default.
quantize::Coverage coverage_of(const QuantizeRequest& request);

/// All that needs no model; the regions have no nodes yet. Warns of what would have no effect.
quantize::QuantizeSettings parse_settings(const QuantizeRequest& request,
                                          const targets::Target* target, Remarks& remarks);

/// Finds the nodes that the request names. A name may be that of the original or of the simplified
/// graph.
void select_nodes(const QuantizeRequest& request, const Graph& original, const Graph& simplified,
                  quantize::QuantizeSettings& settings, Remarks& remarks);

}  // namespace quantscope::config
