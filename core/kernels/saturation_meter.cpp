#include "core/kernels/saturation_meter.h"

#include <functional>
#include <numeric>

#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/operators.h"
#include "core/kernels/chip.h"
#include "core/kernels/integer_layer.h"
#include "core/tensor/convert.h"

namespace quantscope::kernels {

Kernels SaturationMeter::kernels_for(const Graph& graph) const {
  const GraphIndex index(graph);
  const ByName<Encoding> encodings = find_encodings(index);
  const Kernels saturating = Chip({.saturates_pairs = true}).kernels_for(graph);
  Kernels kernels;
  for (const auto& [codes, exact] : Chip({}).kernels_for(graph)) {
    const Node node = layer_before(*index.producer(codes), index, encodings).value().node;
    if (!multiplies_matrices(node.op_type)) continue;
    const auto compute = [this, name = node.name, exactly = exact.compute,
                          saturated =
                              saturating.at(codes).compute](std::span<const Tensor> inputs) {
      Tensor result = exactly(inputs);
      add(name, result, saturated(inputs));
      return result;
    };
    kernels.emplace(codes, Kernel{exact.inputs, compute});
  }
  return kernels;
}

void SaturationMeter::add(const std::string& node, const Tensor& exact,
                          const Tensor& saturated) const {
  const std::vector<int32_t> first = to_vector<int32_t>(exact);
  const std::vector<int32_t> second = to_vector<int32_t>(saturated);
  const uint64_t squares = std::transform_reduce(
      first.begin(), first.end(), second.begin(), uint64_t{0}, std::plus(),
      [](int64_t a, int64_t b) { return static_cast<uint64_t>((a - b) * (a - b)); });
  const std::scoped_lock lock(mutex_);
  sums_[node].squares += squares;
  sums_[node].count += first.size();
}

ByName<double> SaturationMeter::noise() const {
  ByName<double> noise;
  for (const auto& [node, sums] : sums_) {
    if (sums.count > 0)
      noise[node] = static_cast<double>(sums.squares) / static_cast<double>(sums.count);
  }
  return noise;
}

}  // namespace quantscope::kernels
