// With e_i = code_i − weight_i / scale, a kernel on nearly equal inputs x is off by about x · Σ
// e_i. While |Σ e_i| > 1/2, the weight that was rounded furthest in that direction is rounded the
// other way, which changes the sum by 1 and adds the least error. The weights must not be rounded
// yet.

#include "core/quantize/algorithms/balance_kernels.h"

#include <cmath>
#include <numeric>

#include "core/encodings/grid.h"

namespace quantscope::quantize {
namespace {

/// One output channel's weights, counted in steps.
class Row {
 public:
  Row(std::span<const float> weights, const RowGrid& grid, size_t kernel)
      : grid_(grid), kernel_(kernel), excesses_(weights.size() / kernel) {
    for (const float weight : weights) {
      exact_.push_back(weight / grid.scale);
      codes_.push_back(std::nearbyint(std::clamp(exact_.back(), grid.lowest, grid.highest)));
      excesses_[(codes_.size() - 1) / kernel] += codes_.back() - exact_.back();
    }
  }

  void balance() {
    for (size_t kernel = 0; kernel < excesses_.size(); ++kernel) {
      while (std::abs(excesses_[kernel]) > 0.5F &&
             flip(kernel, std::copysign(1.0F, excesses_[kernel]))) {
      }
    }
    float total = std::accumulate(excesses_.begin(), excesses_.end(), 0.0F);
    for (const float sign = std::copysign(1.0F, total); sign * total > 0.5F; total -= sign) {
      const auto furthest =
          std::ranges::max_element(excesses_, {}, [&](float excess) { return sign * excess; });
      if (!flip(static_cast<size_t>(furthest - excesses_.begin()), sign)) break;
    }
  }

  float weight(size_t index) const { return codes_[index] * grid_.scale; }

 private:
  /// Rounds the other way the kernel's weight that was rounded furthest towards `sign`, if any can.
  bool flip(size_t kernel, float sign) {
    std::optional<size_t> best;
    float furthest = 0;
    for (size_t i = kernel * kernel_; i < (kernel + 1) * kernel_; ++i) {
      const float over = sign * (codes_[i] - exact_[i]);
      if (over <= furthest || codes_[i] == (sign > 0 ? grid_.lowest : grid_.highest)) continue;
      furthest = over;
      best = i;
    }
    if (!best) return false;
    codes_[*best] -= sign;
    excesses_[kernel] -= sign;
    return true;
  }

  RowGrid grid_;
  size_t kernel_;
  std::vector<float> exact_;
  std::vector<float> codes_;
  std::vector<float> excesses_;  ///< the sum of each kernel's errors
};

}  // namespace

bool balance_kernels(const LinearLayer& layer, const Grid& grid, EncodedModel& draft) {
  Graph& graph = draft.model.graph;
  // The elements of a transposed kernel add to different outputs.
  if (!layer.node(graph).is("Conv")) return false;
  const std::string& name = layer.weight_name(graph);
  const std::vector<RowGrid> rows =
      row_grids(draft.encodings.tensors.at(name), layer.matrix().outputs(), grid);
  const std::span<const float> exact = layer.weight(graph).values<float>();
  Tensor result = Tensor::allocate(ElementType::float32, layer.weight(graph).shape());
  const std::span<float> rounded = result.writable<float>();
  const size_t size = exact.size() / rows.size();
  for (size_t output = 0; output < rows.size(); ++output) {
    Row row(exact.subspan(output * size, size), rows[output], layer.matrix().kernel_size());
    row.balance();
    for (size_t i = 0; i < size; ++i) rounded[output * size + i] = row.weight(i);
  }
  graph.constants[name] = result;
  return true;
}

}  // namespace quantscope::quantize
