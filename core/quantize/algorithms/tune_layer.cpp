// Minimizes ‖W·X + b + R − Q·Y − b′‖² over the codes Q and the bias b′. X holds patches of the
// layer's input in the float model, and Y the same patches in the draft. R is what the draft lacks
// in a tensor that the result is added to. feedback_rounding.cpp solves that for a part of W.

#include "core/quantize/algorithms/tune_layer.h"

#include <algorithm>
#include <functional>

#include "core/graph/operators.h"
#include "core/quantize/algorithms/feedback_rounding.h"
#include "core/quantize/algorithms/patches.h"
#include "core/quantize/encode.h"
#include "core/samples/sample_order.h"
#include "core/tensor/convert.h"

namespace quantscope::quantize {
namespace {

/// The time grows with the cube of the weights that are rounded together, and the memory with the
/// square. A wider layer is cut along its inputs, and correlations between the parts go unused.
constexpr size_t kMostWeightsTogether = 5120;
constexpr size_t kFewestPatches = 8192;
/// Blocks are for 4 bits, where more evidence still pays.
constexpr size_t kFewestPatchesForBlocks = 16384;
constexpr size_t kPatchesPerWeight = 8;

class LayerTuner {
 public:
  LayerTuner(const LayerToTune& task, const Graph& source, const BothSides& inputs,
             const BothSides& skipped, Encoding& encoding)
      : task_(task),
        layer_(*task.linear),
        matrix_(layer_.matrix()),
        source_(source),
        inputs_(inputs),
        skipped_(skipped),
        encoding_(encoding),
        rows_(matrix_.outputs() / matrix_.groups()),
        channels_(matrix_.inputs() / matrix_.groups()),
        size_(channels_ * matrix_.kernel_size()),
        channels_together_(channels_in_a_part()),
        patches_(layer_, source, inputs.exact,
                 std::max(encoding.block_size > 0 ? kFewestPatchesForBlocks : kFewestPatches,
                          kPatchesPerWeight * channels_together_ * matrix_.kernel_size())),
        by_row_(matrix_.outputs() * size_),
        bias_(layer_.bias(source)) {
    const float* exact = layer_.weight(source).values<float>().data();
    for_each_weight([&](size_t place, size_t offset) { by_row_[place] = exact[offset]; });
    if (encoding.block_size == 0) {
      grids_ = row_grids(encoding, matrix_.outputs(), task.grid);
    } else if (!refits_blocks()) {
      grids_ = element_grids();
    }
  }

  void run(const MatrixProducts& products, const Workers& workers, Graph& graph) && {
    if (patches_.count() == 0) return;
    const size_t samples = inputs_.exact.size();
    means_.resize(2 * samples);
    SampleOrder().run(workers, workers.count(), means_.size(), [&](size_t i) {
      means_[i] =
          mean_patch(layer_, source_, i < samples ? inputs_.exact[i] : inputs_.noisy[i - samples]);
    });
    const CallingThread alone;
    SampleOrder().run(workers, workers.count(), matrix_.groups(), [&](size_t group) {
      for (size_t first = 0; first < channels_; first += channels_together_) {
        round({group, first, std::min(channels_together_, channels_ - first)}, products,
              matrix_.groups() > 1 ? alone : workers);
      }
    });

    Tensor tuned = Tensor::allocate(ElementType::float32, layer_.weight(source_).shape());
    float* stored = tuned.writable<float>().data();
    for_each_weight([&](size_t place, size_t offset) { stored[offset] = by_row_[place]; });
    graph.constants[layer_.weight_name(graph)] = tuned;
    Names names(graph);
    if (layer_.takes_bias()) layer_.set_bias(graph, bias_, names);
  }

 private:
  /// Some of a group's input channels.
  struct Part {
    size_t group;
    size_t first;
    size_t channels;
  };

  /// Calls `visit(place in by_row_, offset in the tensor)` for every weight.
  template <typename Visit>
  void for_each_weight(Visit visit) const {
    matrix_.for_each_kernel([&](size_t output, size_t input, size_t offset, size_t count) {
      for (size_t i = 0; i < count; ++i)
        visit(output * size_ + input % channels_ * count + i, offset + i);
    });
  }

  /// The parts are of one size, and made of whole blocks.
  size_t channels_in_a_part() const {
    const size_t parts = (size_ + kMostWeightsTogether - 1) / kMostWeightsTogether;
    const auto unit = static_cast<size_t>(std::max<int64_t>(encoding_.block_size, 1));
    return std::min((channels_ + parts * unit - 1) / (parts * unit) * unit, channels_);
  }

  /// Only plain blocks along a matrix product's inputs get new scales.
  bool refits_blocks() const {
    const bool is_scattered = encoding_.packing && encoding_.packing->group_size > 0;
    return task_.may_rescale && !is_scattered && !task_.grid.power_of_two &&
           is_matrix_product(layer_.node(source_).op_type) &&
           resolve_axis(encoding_.axis, 2) == 1 - matrix_.output_axis();
  }

  RowGrid grid_of(BlockFit fit) const {
    return {fit.scale, static_cast<float>(encoding_.codes().min) - fit.zero_point,
            static_cast<float>(encoding_.codes().max) - fit.zero_point};
  }

  /// In the order of by_row_.
  std::vector<RowGrid> element_grids() const {
    const Shape& shape = layer_.weight(source_).shape();
    const std::vector<float> scales = to_vector<float>(scales_by_element(shape, encoding_));
    const std::vector<float> zeros = to_vector<float>(zero_points_by_element(shape, encoding_));
    std::vector<RowGrid> grids(scales.size());
    for_each_weight([&](size_t place, size_t offset) {
      grids[place] = grid_of({scales[offset], zeros[offset]});
    });
    return grids;
  }

  /// For the weights of one output channel from `first` on. It stores the scales that it chooses.
  std::vector<RowGrid> block_grids(size_t output, size_t first, std::span<const float> weights,
                                   std::span<const float> importance) {
    if (!grids_.empty()) {
      const auto own = std::span(grids_).subspan(output * size_ + first, weights.size());
      return {own.begin(), own.end()};
    }
    const auto block_size = static_cast<size_t>(encoding_.block_size);
    const size_t blocks = encoding_.scales.size() / matrix_.outputs();
    std::vector<RowGrid> grids;
    for (size_t at = 0; at < weights.size(); at += block_size) {
      const size_t count = std::min(block_size, weights.size() - at);
      const BlockFit fit = fit_block(weights.subspan(at, count), importance.subspan(at, count),
                                     task_.grid, encoding_.packing.has_value());
      const size_t block = (first + at) / block_size;
      const size_t entry =
          matrix_.output_axis() == 0 ? output * blocks + block : block * matrix_.outputs() + output;
      encoding_.scales[entry] = fit.scale;
      encoding_.zero_points[entry] = fit.zero_point;
      grids.insert(grids.end(), count, grid_of(fit));
    }
    return grids;
  }

  /// The drawn patches, and then each sample's mean.
  std::vector<float> patches_of(const Part& part, bool noisy) const {
    const size_t first = part.group * channels_ + part.first;
    const size_t kernel = matrix_.kernel_size();
    const size_t samples = inputs_.exact.size();
    std::vector<float> all =
        patches_.gather(noisy ? inputs_.noisy : inputs_.exact, first, part.channels);
    for (const std::vector<float>& mean : std::span(means_).subspan(noisy ? samples : 0, samples)) {
      std::ranges::copy(std::span(mean).subspan(first * kernel, part.channels * kernel),
                        std::back_inserter(all));
    }
    return all;
  }

  /// A group's first part makes up for all of it.
  std::vector<float> owed_results(const Part& part) const {
    if (part.first > 0 || !patches_.fit_results(skipped_.exact)) return {};
    std::vector<float> owed = patches_.gather_results(skipped_.exact, part.group * rows_, rows_);
    std::ranges::transform(owed, patches_.gather_results(skipped_.noisy, part.group * rows_, rows_),
                           owed.begin(), std::minus());
    return owed;
  }

  void round(const Part& part, const MatrixProducts& products, const Workers& workers) {
    const size_t first_row = part.group * rows_;
    const size_t first = part.first * matrix_.kernel_size();
    const size_t width = part.channels * matrix_.kernel_size();
    const auto weights_of = [&](size_t row) {
      return std::span(by_row_).subspan((first_row + row) * size_ + first, width);
    };
    const bool has_row_scales = !encoding_.per_tensor() && encoding_.block_size == 0;
    RoundingProblem problem{.rows = rows_,
                            .kernel_size = matrix_.kernel_size(),
                            .exact_patches = patches_of(part, false),
                            .noisy_patches = patches_of(part, true),
                            .sample_means = inputs_.exact.size(),
                            .has_bias = layer_.takes_bias(),
                            .may_rescale = task_.may_rescale && has_row_scales && width == size_ &&
                                           !task_.grid.power_of_two,
                            .owed_results = owed_results(part),
                            .are_tokens = is_matrix_product(layer_.node(source_).op_type)};
    for (size_t row = 0; row < rows_; ++row) {
      std::ranges::copy(weights_of(row), std::back_inserter(problem.weights));
      if (encoding_.block_size == 0) problem.grids.push_back(grids_[first_row + row]);
    }
    if (encoding_.block_size > 0) {
      problem.block_grids = [&](size_t row, auto weights, auto importance) {
        return block_grids(first_row + row, first, weights, importance);
      };
    }
    if (problem.may_rescale && bits_of(encoding_.type) < 8)
      problem.scale_factors = {1, 0.7F, 0.8F, 0.9F, 1.1F, 1.25F};
    problem.revisits = encoding_.block_size > 0 || bits_of(encoding_.type) < 8;

    const RoundedRows rounded = round_with_feedback(std::move(problem), products, workers);
    for (size_t row = 0; row < rows_; ++row) {
      std::ranges::copy(std::span(rounded.weights).subspan(row * width, width),
                        weights_of(row).begin());
      bias_[first_row + row] += rounded.bias_shifts[row];
      if (has_row_scales) encoding_.scales[first_row + row] = rounded.scales[row];
    }
  }

  const LayerToTune& task_;
  const LinearLayer& layer_;
  const WeightMatrix& matrix_;
  const Graph& source_;
  const BothSides& inputs_;
  const BothSides& skipped_;
  Encoding& encoding_;
  size_t rows_;      ///< the output channels of a group
  size_t channels_;  ///< and its input channels
  size_t size_;      ///< the weights of an output channel
  size_t channels_together_;
  Patches patches_;
  std::vector<float> by_row_;  ///< the weights, one output channel after the other
  std::vector<float> bias_;
  std::vector<RowGrid> grids_;  ///< of each output channel; with blocks that stay, of each weight
  std::vector<std::vector<float>> means_;  ///< of each sample's patches: exact, and then noisy
};

}  // namespace

void tune_layer(const LayerToTune& task, const Graph& source, const BothSides& inputs,
                const BothSides& skipped, const MatrixProducts& products, const Workers& workers,
                EncodedModel& draft) {
  Graph& graph = draft.model.graph;
  Encoding& encoding = draft.encodings.tensors.at(task.linear->weight_name(graph));
  LayerTuner(task, source, inputs, skipped, encoding).run(products, workers, graph);
  encode_bias(*task.linear, graph, draft.encodings);
}

}  // namespace quantscope::quantize
