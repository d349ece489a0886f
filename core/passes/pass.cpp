#include "core/passes/pass.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/graph/onnx/opset.h"
#include "core/graph/subgraphs.h"

namespace quantscope::passes {

void warn_if_no_node(const std::string& name, const PassContext& context) {
  std::vector<std::string> labels;
  for (const Node* node : all_nodes(context.model.graph)) labels.push_back(node->label());
  if (std::ranges::count(labels, name) > 0) return;
  context.outcome.warnings.push_back(std::format("The model has no node '{}'. The nearest is '{}'.",
                                                 name, closest_word(name, labels)));
}

Rewrite in_every_graph(Rewrite rewrite) {
  return [rewrite = std::move(rewrite)](const PassContext& whole) {
    rewrite_every_graph(whole.model, [&](Model& part, bool /*is_nested*/) {
      rewrite({part, whole.listed_constants, whole.host, whole.outcome});
    });
  };
}

Rewrite from_opset(int64_t opset, Rewrite rewrite) {
  return [opset, rewrite = std::move(rewrite)](const PassContext& context) {
    if (opset_of(context.model) >= opset) return rewrite(context);
    context.outcome.decline(
        std::format("it needs opset {}, and the model has {}. Put onnx_convert_opset_version first",
                    opset, opset_of(context.model)));
  };
}

}  // namespace quantscope::passes
