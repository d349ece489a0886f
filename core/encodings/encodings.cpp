#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

void round_constants(EncodedModel& model) {
  for (auto& [name, constant] : model.model.graph.constants) {
    const auto encoding = model.encodings.tensors.find(name);
    if (encoding != model.encodings.tensors.end())
      constant = rounded_to_codes(constant, encoding->second);
  }
}

}  // namespace quantscope::inline encodings
