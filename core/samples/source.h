#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/samples/samples.h"

namespace quantscope::inline samples {

/// One input's samples from files. Any number of threads may load at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual size_t size() const = 0;
  /// Of the input's type and shape.
  virtual Tensor load(size_t index) const = 0;

  /// Adds what comes with the tensor, such as a sentence's mask and label.
  virtual void accompany(size_t /*index*/, Sample& /*sample*/) const {}

  /// "cat.jpg", "inputs.npy[3]"
  virtual std::string name(size_t index) const = 0;
  /// For each row of the sample's batch, the path by which a labels file may know it.
  virtual std::vector<std::string> rows(size_t index) const = 0;
};

}  // namespace quantscope::inline samples
