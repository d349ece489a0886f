#include "core/encodings/writing/constant_writer.h"

#include <algorithm>

#include "core/tensor/convert.h"

namespace quantscope::inline encodings {

std::string ConstantWriter::add(const std::string& wish, Tensor value) {
  return graph_.constants.emplace(fresh(wish), std::move(value)).first->first;
}

const Encoding* ConstantWriter::encoding_of_weight(const std::string& name) const {
  const auto entry = encodings_.tensors.find(name);
  return entry != encodings_.tensors.end() && values_.contains(name) ? &entry->second : nullptr;
}

Coded ConstantWriter::with_parameters(const std::string& tensor, std::string codes) {
  const Encoding& encoding = encodings_.tensors.at(tensor);
  const Shape shape = values_.contains(tensor)  ? encoding.scale_shape(values_of(tensor).shape())
                      : encoding.block_size > 0 ? encoding.block_counts
                                                : encoding.scale_shape({});
  return {
      std::move(codes), add(tensor + "_scale", Tensor::of(shape, encoding.scales)),
      add(tensor + "_zero_point", convert(Tensor::of(shape, encoding.zero_points), encoding.type))};
}

const Coded& ConstantWriter::codes_of(const std::string& constant) {
  const auto [entry, is_new] = written_.try_emplace(constant);
  if (is_new) {
    Tensor codes = nearest_codes(values_of(constant), encodings_.tensors.at(constant));
    entry->second = with_parameters(
        constant, add_codes(constant, std::move(codes), constant.ends_with("_quantized")));
  }
  return entry->second;
}

std::string ConstantWriter::add_codes(const std::string& constant, Tensor codes, bool was_lifted) {
  Tensor& present = graph_.constants.at(constant);
  const bool is_free =
      present.type() == ElementType::float32 && std::ranges::count(graph_.outputs, constant) == 0;
  if (!was_lifted || !is_free) return add(constant + "_quantized", std::move(codes));
  present = std::move(codes);
  graph_.types.erase(constant);
  return constant;
}

}  // namespace quantscope::inline encodings
