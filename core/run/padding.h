// The positions that an attention mask hides count in no figure, range or proof.

#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "core/run/runner.h"

namespace quantscope::inline run {

/// Takes the padding out of a model's tensors. Threads may share it.
class Padding {
 public:
  /// The runner must want the tensors, in this order, and outlive the object. It must be of a float
  /// model, and runs twice if a sample turns out to be padded.
  Padding(const Runner& runner, std::vector<std::string> tensors);
  /// For the outputs of a float model, which must outlive the object.
  Padding(const Model& model, const Runtime& runtime);

  /// Gives a tensor without its padding: the named one, or one of its shape. The rows of a batch
  /// become one.
  using Filter = std::function<Tensor(const std::string& name, const Tensor& tensor)>;
  /// For the sample with these inputs.
  Filter in(const TensorMap& inputs) const;

 private:
  using TokenAxes = ByName<std::vector<size_t>>;

  std::function<TokenAxes(const TensorMap& inputs)> find_axes_;
  mutable std::once_flag found_;
  mutable TokenAxes axes_;
};

/// The elements at which `keeps` holds, along one axis that is not `channel_axis`.
Tensor kept_elements(const Tensor& tensor, const std::vector<bool>& keeps,
                     std::optional<size_t> channel_axis);

}  // namespace quantscope::inline run
