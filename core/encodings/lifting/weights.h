#pragma once

#include <optional>
#include <string>

#include "core/base/runtime.h"
#include "core/encodings/lifting/lift.h"
#include "core/graph/graph_index.h"

namespace quantscope::inline encodings {

struct Weight {
  Tensor stored;  ///< codes if there is an encoding, else numbers
  std::optional<Encoding> encoding;
  std::optional<ElementType> narrowed_to;

  /// As float32.
  Tensor values() const;
};

/// Reads the weights of a lifted model as its nodes see them. The arguments must outlive it.
class Weights {
 public:
  /// Has the runtime compute those weights that are not stored as they are used.
  Weights(const Runtime& runtime, const Model& model, const Lifted& lifted);

  /// Nothing if it is not made of numbers, or is packed in a way that we do not know.
  std::optional<Weight> read(const std::string& name) const;

 private:
  GraphIndex index_;
  const Lifted& lifted_;
  TensorMap computed_;
};

}  // namespace quantscope::inline encodings
