#pragma once

#include <string>
#include <vector>

#include "core/base/host.h"
#include "core/encodings/encodings.h"

namespace quantscope::quantize {

/// Takes many samples through a model side by side, a stretch of nodes at a time, so that the nodes
/// ahead can be changed in the light of what they are about to be fed.
class ActivationStream {
 public:
  ActivationStream(std::vector<TensorMap> inputs, const Host& host);

  /// Runs the nodes before `position`, and returns each sample's value of a tensor that they write
  /// and a later node reads. From call to call, `position` does not fall, and the model changes
  /// only in its values.
  std::vector<Tensor> advance(const EncodedModel& source, size_t position,
                              const std::string& tensor);

 private:
  void compute(const EncodedModel& source, const std::vector<std::string>& tensors);

  std::vector<TensorMap> samples_;  ///< the inputs, and what nodes ahead will read
  const Host& host_;
};

}  // namespace quantscope::quantize
