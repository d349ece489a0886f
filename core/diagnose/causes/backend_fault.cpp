// What a converter made is not the model: codes are read at another scale than they were written
// with, or weights are further from the reference's than rounding explains. For the faults of a
// device, see device_findings.cpp.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/encodings/quantized_operators.h"
#include "core/graph/constants.h"
#include "core/stats/error_sums.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::diagnose {
namespace {

std::optional<float> scale_at(const Node& quantizer, const GraphIndex& index) {
  const std::optional<Tensor> scale = constant_value(index, quantizer.input(1));
  return scale && scale->size() == 1 ? std::optional(to_vector<float>(*scale)[0]) : std::nullopt;
}

void suspect_misread_codes(const CauseContext& context, Hypothesis& hypothesis) {
  const GraphIndex index(context.quantized.graph);
  for (const Node& reader : context.quantized.graph.nodes) {
    const Node* writer = dequantizes(reader) ? index.producer(reader.input(0)) : nullptr;
    if (!writer || !quantizes(*writer)) continue;
    const std::optional<float> written = scale_at(*writer, index);
    const std::optional<float> read = scale_at(reader, index);
    if (!written || !read || !(std::abs(*read / *written - 1) > 0.01)) continue;
    for (const std::string* name : {&writer->input(0), &writer->outputs[0], &reader.outputs[0]}) {
      const auto layer = context.models.layer_of.find(*name);
      if (layer == context.models.layer_of.end()) continue;
      hypothesis.suspects.push_back(
          {layer->second,
           std::format("Its codes are written with the scale {:.4g} and read with {:.4g}.",
                       *written, *read)});
      break;
    }
  }
}

void suspect_other_weights(const CauseContext& context, Hypothesis& hypothesis) {
  const Graph& given = context.models.given.model.graph;
  size_t layers = 0;
  for (size_t at = 0; at < context.models.layers.size(); ++at) {
    const std::optional<LinearLayer>& linear = context.layer(at).linear;
    if (!linear) continue;
    ++layers;
    const Tensor& exact = linear->weight(context.graph());
    const Tensor nearest =
        rounded_to_codes(exact, *context.models.encoding(linear->weight_name(given)));
    const ErrorSums actual =
        sum_errors(exact.values<float>(), linear->weight(given).values<float>());
    const ErrorSums least = sum_errors(exact.values<float>(), nearest.values<float>());
    if (actual.error_energy <= kOtherWeightsFactor * least.error_energy) continue;
    hypothesis.suspects.push_back(
        {at, std::format("Its weights are at {:.1f} dB against the reference's, where rounding "
                         "them gives {:.1f} dB.",
                         actual.figures().sqnr_db.value_or(-kMaxSqnrDb),
                         least.figures().sqnr_db.value_or(-kMaxSqnrDb))});
  }
  // In most layers, it is how they were trained or rounded, and not a mistake.
  if (hypothesis.suspects.size() > std::max<size_t>(layers / 2, 1)) hypothesis.suspects.clear();
}

}  // namespace

Hypothesis suspect_backend_fault(const CauseContext& context) {
  using enum quantize::EditKind;
  Hypothesis hypothesis{.fixes = {{{weights}}, {{ranges}}}};
  suspect_misread_codes(context, hypothesis);
  // Lifting takes the reader's scale for both, so impact cannot see those.
  hypothesis.shows_in_impact = hypothesis.suspects.empty();
  if (context.has_reference && hypothesis.suspects.empty())
    suspect_other_weights(context, hypothesis);
  return hypothesis;
}

}  // namespace quantscope::diagnose
