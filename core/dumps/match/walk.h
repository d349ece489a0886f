#pragma once

#include <functional>
#include <map>
#include <vector>

#include "core/dumps/match/stepped_model.h"

namespace quantscope::dumps {

/// One way through some steps of a model, on which any result may be exchanged for another. It
/// holds a value only while a step to come needs it.
///
///   for (Walk walk(model, inputs); !walk.done();) walk.advance(walk.compute());
class Walk {
 public:
  /// Steps whose values are at hand, so that nothing before them has to run.
  struct Known {
    std::function<bool(size_t step)> has;
    std::function<Tensor(size_t step)> get;
  };

  /// Through all steps. The model and the values of its inputs must outlive the walk.
  Walk(const SteppedModel& model, const TensorMap& inputs);
  /// To `targets` alone, which are computed even if they are known.
  Walk(const SteppedModel& model, const TensorMap& inputs, const std::vector<size_t>& targets,
       Known known);

  bool done() const { return next_ == route_.size(); }
  size_t step() const { return route_[next_]; }
  /// The steps that are computed, in order.
  const std::vector<size_t>& route() const { return route_; }
  /// The known steps from which they start.
  std::vector<size_t> sources() const;

  /// The present step's value. Throws RuntimeError.
  Tensor compute(const WeightEdit& edit = nullptr);
  /// Likewise, but a tensor of no type if the runtime fails, as it may on a device's wrong indices.
  Tensor attempt(const WeightEdit& edit = nullptr);
  /// Attempts all that is left, and returns the last step's value.
  Tensor finish(const WeightEdit& edit = nullptr);
  /// Moves on, with `value` as the present step's.
  void advance(Tensor value);

  /// Of a step that is behind and still needed, or known.
  const Tensor& value(size_t step);

 private:
  const SteppedModel& model_;
  const TensorMap& inputs_;
  Known known_;
  std::vector<size_t> route_;
  size_t next_ = 0;
  std::map<size_t, size_t> last_use_;
  std::map<size_t, Tensor> values_;
};

}  // namespace quantscope::dumps
