#pragma once

#include <string>

#include "core/analysis/diagnosis.h"
#include "core/remedies/amendments.h"

namespace quantscope {

/// What a remedy's arguments have to name besides the amendments, as the user would write it.
struct Invocation {
  std::string quantized;  ///< the path of the model to amend
  std::string target;
  bool fusion = false;
};

/// "choose the range of 'conv3' anew and correct the biases of all layers"
std::string describe(const Amendments& amendments, const Specimen& specimen);

/// In words, as arguments of `quantize`, and as XSlim's config for the same cause.
Remedy prescribe(const Amendments& amendments, std::string_view cause, const Specimen& specimen,
                 const Invocation& invocation);

}  // namespace quantscope
