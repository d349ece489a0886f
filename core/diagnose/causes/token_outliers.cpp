// Attention parks its unused weight on a few tokens, such as the first, and some layers give those
// huge activations. They set the step for all tokens. Scaling channels does not help, and clipping
// them breaks the attention.

#include <format>

#include "core/base/strings.h"
#include "core/diagnose/causes.h"

namespace quantscope::diagnose {

Hypothesis suspect_token_outliers(const CauseContext& context) {
  using enum quantize::EditKind;
  const quantize::EditablePair& models = context.models;
  Hypothesis hypothesis{.fixes = {{{wide}}, {{to_float}}}};
  for (size_t at = 0; at < models.layers.size() && !context.token_peaks.empty(); ++at) {
    for (const size_t position : context.layer(at).nodes) {
      const Node& node = context.graph().nodes[position];
      const bool is_dynamic = models.given.encodings.is_dynamic(node.outputs[0]);
      const auto found = context.token_peaks.find(is_dynamic ? node.input(0) : node.outputs[0]);
      if (found == context.token_peaks.end() || !(is_dynamic || models.encoding(found->first)))
        continue;
      const TokenPeaks& peaks = found->second;
      hypothesis.suspects.push_back(
          {at,
           std::format(
               "Its {} reaches {:.3g} at {} of {} tokens, among them {}, and {:.3g} at the median "
               "token. Those few set the step for all.",
               is_dynamic ? "input" : "result", peaks.largest, peaks.count, peaks.all,
               join(peaks.tokens, " and "), peaks.usual),
           is_dynamic ? std::vector<size_t>() : context.layers_moved_to(at)});
      break;
    }
  }
  // A dynamic quantizer has no wider form.
  if (models.groups.empty()) hypothesis.fixes = {{{to_float}}};
  return hypothesis;
}

}  // namespace quantscope::diagnose
