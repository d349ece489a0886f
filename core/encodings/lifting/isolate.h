#pragma once

#include <string>
#include <vector>

#include "core/encodings/lifting/lift.h"

namespace quantscope::inline encodings {

/// Where a model was cut: what the layer before yields, and what the layers after are fed instead.
struct Cut {
  std::string tap;    ///< holds what `Stored::tap` holds in the whole model
  std::string input;  ///< takes plain numbers, and quantizes them as the model would
  ElementType input_type = ElementType::float32;
};

struct Isolated {
  Model model;
  std::vector<Cut> cuts;
};

/// One graph of disconnected layers: the model, cut at the given tensors of its float graph. The
/// model's own inputs stay as they are; the Cut of one has no `input`.
Isolated isolate(const Model& model, const Lifted& lifted, const std::vector<std::string>& tensors);

/// What the layer before a cut calls its tensor, and the tensors of its quantizer.
std::string own_copy(const std::string& tensor);

}  // namespace quantscope::inline encodings
