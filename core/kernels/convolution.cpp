#include <algorithm>

#include "core/graph/sliding_window.h"
#include "core/kernels/codes.h"
#include "core/kernels/kernels.h"
#include "core/kernels/output_stage.h"
#include "core/kernels/weight_rows.h"

namespace quantscope::kernels {
namespace {

using Run = SlidingWindow::Run;

/// Fewer would leave the product little to do for each weight that it loads.
constexpr size_t kFewestPlaces = 256;

/// The parts of the runs at some places, which are counted from the first of them. Runs that
/// continue each other, as all do for a kernel of one element, are joined.
std::vector<Run> runs_within(std::span<const Run> runs, size_t first, size_t count) {
  std::vector<Run> parts;
  for (const Run& run : runs) {
    const size_t begin = std::max(run.place, first);
    const size_t end = std::min(run.place + run.count, first + count);
    if (begin >= end) continue;
    const Run part{run.element, begin - first, run.first + (begin - run.place) * run.step,
                   end - begin, run.step};
    Run* last = parts.empty() ? nullptr : &parts.back();
    if (last && last->element == part.element && last->place + last->count == part.place &&
        last->first + last->count * last->step == part.first) {
      last->count += part.count;
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

class Convolution {
 public:
  Convolution(const IntegerLayer& layer, const Arithmetic& arithmetic,
              std::vector<OutputStage> stages)
      : layer_(layer),
        shape_(layer.operands[1].constant.value().shape()),
        stages_(std::move(stages)) {
    const Tensor& codes = layer.operands[1].constant.value();
    const size_t rows = stages_.size() / static_cast<size_t>(layer.node.get<int64_t>("group", 1));
    const size_t columns = codes.size() / stages_.size();
    kernel_ = columns / static_cast<size_t>(shape_[1]);
    for (size_t first = 0; first < stages_.size(); first += rows) {
      groups_.emplace_back(
          layer, arithmetic, codes,
          WeightRows::Layout{first, rows, columns, first * columns, columns, 1, kernel_});
    }
  }

  Tensor operator()(std::span<const Tensor> operands) const {
    const Tensor& input = operands[0];
    if (input.rank() != shape_.size() || input.shape()[1] != shape_[1] * std::ssize(groups_)) {
      throw misfit(layer_, operands);
    }
    const std::span<const int64_t> sizes = std::span(input.shape()).subspan(2);
    const SlidingWindow window(layer_.node, std::span(shape_).subspan(2), sizes);
    Tensor result = Tensor::allocate(
        layer_.result.type, with_channels(input.shape()[0], stages_.size(), window.place_shape()));
    const size_t places = window.places();
    const size_t plane = element_count(sizes);
    const size_t rows = groups_[0].rows();
    const size_t tile = std::max(kTileSize / (groups_[0].columns() + 2 * rows), kFewestPlaces);
    const std::vector<Run> all_runs = window.runs();
    Matrix patches{.largest = layer_.operands[0].reach()};
    std::vector<double> sums;
    for (size_t first = 0; first < places; first += tile) {
      const size_t count = std::min(tile, places - first);
      const std::vector<Run> runs = runs_within(all_runs, first, count);
      // No run visits the padding, so it stays 0 for all groups.
      patches.values.clear();
      patches.resize(groups_[0].columns(), count);
      for (size_t block = 0; block < input.shape()[0] * groups_.size(); ++block) {
        gather(input, block * static_cast<size_t>(shape_[1]) * plane, plane, runs, patches);
        groups_[block % groups_.size()].multiply(patches, sums);
        for (size_t row = 0; row < rows; ++row) {
          const size_t channel = block * rows + row;
          stages_[channel % stages_.size()].write(std::span(sums).subspan(row * count, count),
                                                  result, channel * places + first);
        }
      }
    }
    return result;
  }

 private:
  void gather(const Tensor& input, size_t offset, size_t plane, std::span<const Run> runs,
              Matrix& patches) const {
    const int32_t zero_point = layer_.operands[0].zero_point();
    with_codes(input, [&](auto codes) {
      for (size_t row = 0; row < patches.rows; row += kernel_, offset += plane) {
        for (const Run& run : runs) {
          center(&codes[offset + run.first], run.step, zero_point,
                 patches.row(row + run.element).subspan(run.place, run.count));
        }
      }
    });
  }

  IntegerLayer layer_;
  Shape shape_;  ///< of the weight
  size_t kernel_ = 1;
  std::vector<OutputStage> stages_;
  std::vector<WeightRows> groups_;
};

}  // namespace

Compute make_convolution(const IntegerLayer& layer, const Arithmetic& arithmetic) {
  const Operand& weight = layer.operands[1];
  const auto groups = layer.node.get<int64_t>("group", 1);
  if (!weight.constant || weight.constant->rank() < 3 || weight.constant->size() == 0 ||
      !is_scaled_along(weight, 0) || groups < 1 || weight.constant->shape()[0] % groups != 0) {
    return nullptr;
  }
  const Shape& shape = weight.constant->shape();
  if (groups > 1 && shape[0] == groups && shape[1] == 1) return make_depthwise(layer, arithmetic);
  std::vector<OutputStage> stages =
      product_stages(layer, arithmetic, static_cast<size_t>(shape[0]));
  if (stages.empty()) return nullptr;
  return Convolution(layer, arithmetic, std::move(stages));
}

}  // namespace quantscope::kernels
