// A Softmax yields many values far below one step, and a normalization divides by what it has
// squared. Both bear 8 bits badly, whatever their range.

#include <format>

#include "core/diagnose/causes.h"
#include "core/quantize/normalizations.h"

namespace quantscope {

Suspicion suspect_sensitive_op(const Clues& clues) {
  Suspicion suspicion{
      .cures = {{{Treatment::ranges}}, {{Treatment::wide}}, {{Treatment::to_float}}}};
  if (clues.impacts.empty()) return {};
  const auto suspect = [&](const Node& node, std::string_view what) {
    const auto site = clues.specimen.site_of.find(node.outputs[0]);
    if (site == clues.specimen.site_of.end() || clues.impacts[site->second] == 0) return;
    suspicion.suspects.push_back(
        {site->second,
         std::format("It is {}, and quantizing it alone leaves the outputs {}.", what,
                     clues.impact_text(site->second)),
         clues.sites_moved_to(site->second)});
  };
  for (const Normalization& normalization : find_normalizations(clues.index)) {
    for (const Node* node : normalization.nodes) {
      suspect(*node,
              normalization.nodes.size() == 1 ? "a normalization" : "part of a normalization");
    }
  }
  for (const Node& node : clues.graph().nodes) {
    if (node.op_type.ends_with("Softmax")) suspect(node, "a Softmax");
  }
  return suspicion;
}

}  // namespace quantscope
