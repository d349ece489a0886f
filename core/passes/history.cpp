#include "core/passes/history.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"
#include "core/graph/edit.h"
#include "core/passes/types.h"

namespace quantscope::passes {

History apply_steps(Document document, const PassSteps& steps, const Host& host) {
  check_stages(steps, document.model);
  settle_types(document.model, host.runtime);
  History history{document.model};
  for (const auto& [pass, rewrite] : steps) {
    host.progress.report("Running the passes", history.revisions.size(), steps.size());
    Document draft = document;
    Outcome outcome;
    try {
      rewrite({draft.model, draft.listed_constants, host, outcome});
    } catch (const RuntimeError& error) {
      history.stopped_by.emplace(std::format("{} (in {})", trim(error.what()), pass->full_name()));
      break;
    }
    if (outcome.changed() > 0) {
      drop_unused(draft.model.graph);
      settle_types(draft.model, host.runtime);
      // A constant that a pass has changed must not stay an input: a caller's value would undo the
      // change.
      std::erase_if(draft.listed_constants, [&](const std::string& name) {
        const Tensor* now = draft.model.graph.constant(name);
        return !now || *now != *document.model.graph.constant(name);
      });
      document = std::move(draft);
    }
    history.revisions.push_back({pass, std::move(outcome), document.model});
  }
  history.result = std::move(document);
  return history;
}

bool has_same_ends(const Graph& a, const Graph& b) {
  const auto is_same = [&](const std::string& name) {
    return a.element_type(name) == b.element_type(name) &&
           a.types.at(name).shape == b.types.at(name).shape;
  };
  return a.inputs == b.inputs && a.outputs == b.outputs && std::ranges::all_of(a.inputs, is_same);
}

}  // namespace quantscope::passes
