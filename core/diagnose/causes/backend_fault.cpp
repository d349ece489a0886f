// What a converter made is not the model: codes are read at another scale than they were written
// with, or weights are further from the reference's than rounding explains. For the faults of a
// device, see device_findings.cpp.

#include <cmath>
#include <format>

#include "core/diagnose/causes.h"
#include "core/diagnose/causes/thresholds.h"
#include "core/encodings/lifting/quantized_operators.h"
#include "core/graph/constants.h"
#include "core/stats/error_sums.h"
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
  if (context.models.keeps_own_weights()) return;
  for (const auto [layer, sqnr_db, rounding_db] : context.models.foreign_weights) {
    hypothesis.suspects.push_back(
        {layer, std::format("Its weights are at {:.1f} dB against the reference's, where rounding "
                            "them gives {:.1f} dB.",
                            sqnr_db, rounding_db)});
    hypothesis.advice =
        "That puts the reference's weights in their place, so do not if they were fine-tuned.";
  }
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
