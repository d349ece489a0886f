#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/run/padding.h"
#include "core/run/tap.h"
#include "core/samples/sample_set.h"

namespace quantscope::calibrate {

/// Takes samples through a float model for some of its tensors, on the runtime's provider if it has
/// one. The samples and the host must outlive it.
class FloatRun {
 public:
  /// `tensors` are in graph order.
  FloatRun(Model model, const std::vector<std::string>& tensors, const SampleSet& samples,
           const Host& host);

  const Runner& runner() const { return tap_.runner(); }

  /// Gets a float32 tensor that is not empty, without its padding.
  using Visit = std::function<void(size_t turn, const std::string& name, const Tensor& tensor)>;
  /// Runs `count` samples from `first` on, and after the last sample goes on with the first. Each
  /// tensor is visited in the order of the turns, whatever the number of threads.
  void visit(size_t first, size_t count, std::string_view stage, const Visit& visit) const;

 private:
  const SampleSet& samples_;
  const Host& host_;
  Model model_;  ///< with the first sample's shapes
  Tap tap_;
  Padding padding_;
  ByName<size_t> steps_;
};

}  // namespace quantscope::calibrate
