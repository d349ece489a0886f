#include "core/encodings/lifting/weights.h"

#include "core/encodings/packed_weights.h"
#include "core/graph/constants.h"
#include "core/run/runner.h"
#include "core/tensor/convert.h"

namespace quantscope::inline encodings {

Tensor Weight::values() const {
  return encoding ? dequantize(stored, *encoding) : convert(stored, ElementType::float32);
}

Weights::Weights(const Runtime& runtime, const Model& model, const Lifted& lifted)
    : index_(model.graph), lifted_(lifted) {
  std::vector<std::string> wanted;
  for (const auto& [name, type] : lifted.graph.types) {
    const std::string& tap = lifted.stored.at(name).tap;
    if (is_float(type.element) && !constant_value(index_, tap)) wanted.push_back(tap);
  }
  const Runner runner(runtime, model, wanted, {.optimize = false});
  computed_.merge(runner.run(computed_));
}

std::optional<Weight> Weights::read(const std::string& name) const {
  for (const Node* reader : index_.readers(name)) {
    if (packed_weight_of(*reader) != name) continue;
    std::optional<CodedWeight> weight = unpack_weight(*reader, index_);
    if (!weight) return std::nullopt;
    const ElementType type = weight->encoding.type;
    return Weight{std::move(weight->codes), std::move(weight->encoding), type};
  }
  const auto found = lifted_.stored.find(name);
  if (found == lifted_.stored.end()) return std::nullopt;
  const Stored& stored = found->second;
  const auto computed = computed_.find(stored.tap);
  const std::optional<Tensor> tensor =
      computed != computed_.end() ? computed->second : constant_value(index_, stored.tap);
  if (!tensor || !is_numeric(tensor->type())) return std::nullopt;
  if (stored.encoding && !stored.encoding->fits(tensor->shape())) return std::nullopt;
  return Weight{*tensor, stored.encoding, stored.narrowed_to};
}

}  // namespace quantscope::inline encodings
