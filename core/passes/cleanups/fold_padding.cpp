// Conv(Pad(x)): the Conv alone, with more padding of its own.
//
// The Pad must add zeros around the spatial axes, and nothing else may read it.

#include <algorithm>

#include "core/passes/cleanups/cleanups.h"
#include "core/passes/operands.h"
#include "core/passes/rewriter.h"

namespace quantscope::passes {
namespace {

void fold(const Node& conv, Rewriter& rewriter) {
  const GraphIndex& index = rewriter.index();
  const Node* pad = conv.is("Conv") ? index.producer(conv.input(0)) : nullptr;
  const std::optional<Padding> padding = pad ? padding_of(*pad, index) : std::nullopt;
  if (!padding || !padding->adds_zeros || !padding->is_spatial() ||
      std::ranges::min(padding->pads) < 0 || index.sole_reader(conv.input(0)) != &conv ||
      conv.get<std::string>("auto_pad", "").starts_with("SAME")) {
    return;
  }
  const size_t spatial = padding->pads.size() / 2 - 2;
  auto pads = conv.get("pads", std::vector<int64_t>(2 * spatial));
  if (pads.size() != 2 * spatial) return;
  for (size_t i = 0; i < pads.size(); ++i) pads[i] += padding->pads[i + (i < spatial ? 2 : 4)];
  Node padded = conv;
  padded.inputs[0] = pad->input(0);
  padded.attributes.erase("auto_pad");
  padded.attributes["pads"] = pads;
  rewriter.put(std::move(padded));
}

}  // namespace

size_t fold_padding(Model& model, const Runtime& /*runtime*/) { return Rewriter::run(model, fold); }

}  // namespace quantscope::passes
