#include "core/run/branch_finder.h"

#include "core/graph/onnx/infer_types.h"
#include "core/tensor/convert.h"

namespace quantscope::inline run {

Branches BranchFinder::taken_by(const TensorMap& inputs) const {
  Branches taken;
  while (true) {
    const Question& question = question_after(taken, inputs);
    if (!question.runner) return taken;
    const Tensor condition = Runner::Pass(*question.runner, inputs).get(question.condition);
    if (condition.size() != 1) {
      throw RuntimeError("the condition of the If '" + question.node + "' has the shape " +
                         describe(condition.shape()) + " instead of one element");
    }
    taken.emplace(question.node, to_vector<int64_t>(condition).front() != 0);
  }
}

const BranchFinder::Question& BranchFinder::question_after(const Branches& taken,
                                                           const TensorMap& inputs) const {
  const std::scoped_lock lock(mutex_);
  if (const auto known = questions_.find(taken); known != questions_.end()) return known->second;

  Model model = model_;
  model.graph = inline_branches(std::move(model.graph), taken);
  Question question;
  if (const auto open = std::ranges::find_if(model.graph.nodes, is_branching);
      open != model.graph.nodes.end()) {
    question.node = open->outputs[0];
    question.condition = open->inputs[0];
    infer_types(model, inputs);
    question.runner =
        std::make_unique<Runner>(runtime_, model, std::vector{question.condition}, options_);
  }
  return questions_.emplace(taken, std::move(question)).first->second;
}

}  // namespace quantscope::inline run
