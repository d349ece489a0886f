#include "core/encodings/encodings.h"

namespace quantscope::inline encodings {

bool Encodings::is_float16(std::string_view node) const {
  const auto entry = nodes.find(node);
  return entry != nodes.end() && entry->second.type == ElementType::float16;
}

bool Encodings::is_dynamic(std::string_view node) const {
  const auto entry = nodes.find(node);
  return entry != nodes.end() && entry->second.is_dynamic();
}

void round_constants(EncodedModel& model) {
  for (auto& [name, constant] : model.model.graph.constants) {
    const auto encoding = model.encodings.tensors.find(name);
    if (encoding != model.encodings.tensors.end())
      constant = rounded_to_codes(constant, encoding->second);
  }
}

}  // namespace quantscope::inline encodings
