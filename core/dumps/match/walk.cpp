#include "core/dumps/match/walk.h"

#include <numeric>

namespace quantscope::dumps {
namespace {

std::vector<size_t> all_steps(const SteppedModel& model) {
  std::vector<size_t> steps(model.size());
  std::iota(steps.begin(), steps.end(), 0);
  return steps;
}

}  // namespace

Walk::Walk(const SteppedModel& model, const TensorMap& inputs)
    : Walk(model, inputs, all_steps(model), {[](size_t) { return false; }, nullptr}) {}

Walk::Walk(const SteppedModel& model, const TensorMap& inputs, const std::vector<size_t>& targets,
           Known known)
    : model_(model), inputs_(inputs), known_(std::move(known)) {
  std::set<size_t> route(targets.begin(), targets.end());
  for (std::vector<size_t> open = targets; !open.empty();) {
    const size_t step = open.back();
    open.pop_back();
    for (const size_t needed : model[step].needs) {
      last_use_[needed] = std::max(last_use_[needed], step);
      if (!known_.has(needed) && route.insert(needed).second) open.push_back(needed);
    }
  }
  route_.assign(route.begin(), route.end());
}

Tensor Walk::compute(const WeightEdit& edit) {
  const auto value_of = [&](size_t needed) {
    return needed == step() ? inputs_.at(model_[needed].tensor) : value(needed);
  };
  return model_.run(step(), value_of, edit);
}

Tensor Walk::attempt(const WeightEdit& edit) {
  try {
    return compute(edit);
  } catch (const RuntimeError&) {
    return {};
  }
}

Tensor Walk::finish(const WeightEdit& edit) {
  Tensor value;
  while (!done()) advance(value = attempt(edit));
  return value;
}

std::vector<size_t> Walk::sources() const {
  std::vector<size_t> sources;
  for (const auto& [step, last_use] : last_use_) {
    if (!std::ranges::binary_search(route_, step)) sources.push_back(step);
  }
  return sources;
}

void Walk::advance(Tensor value) {
  for (const size_t needed : model_[step()].needs) {
    if (last_use_.at(needed) == step()) values_.erase(needed);
  }
  if (last_use_.contains(step())) values_[step()] = std::move(value);
  ++next_;
}

const Tensor& Walk::value(size_t step) {
  if (!values_.contains(step)) values_.emplace(step, known_.get(step));
  return values_.at(step);
}

}  // namespace quantscope::dumps
