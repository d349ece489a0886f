// Sizes do not tell which axes of a tensor count tokens: 64 tokens meet heads of size 64. So the
// model runs twice with the last third of its tokens masked, and with other ids there in the second
// run. Along an axis of tokens, the share of elements that change differs between the masked
// positions and the others. Along any other axis it is the same. If the mask hides nothing,
// everything changes, and no axis is found.

#include "core/run/padding.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/graph/transformer/masks.h"
#include "core/samples/text/token_inputs.h"
#include "core/tensor/convert.h"
#include "core/tensor/layout.h"

namespace quantscope::inline run {
namespace {

/// Of a tensor's largest value: less than this is the rounding of float32.
constexpr float kLeastChange = 1e-5F;
constexpr double kNearlyAllChange = 0.9;

bool is_hidden_in_trial(size_t position, size_t length) { return 3 * (position + 1) > 2 * length; }

/// The two sets of inputs for the trial.
std::array<TensorMap, 2> trial_inputs(TensorMap inputs) {
  const auto [ids_name, ids] = *input_with_role(inputs, InputRole::token_ids);
  const auto [mask_name, mask] = *input_with_role(inputs, InputRole::attention_mask);
  const auto length = static_cast<size_t>(ids.shape()[1]);
  const auto width = static_cast<size_t>(mask.shape()[1]);
  std::vector<int64_t> is_real = to_vector<int64_t>(mask);
  std::vector<int64_t> others = to_vector<int64_t>(ids);
  for (size_t at = 0; at < others.size(); ++at) {
    const bool is_hidden = is_hidden_in_trial(at % length, length);
    is_real[at / length * width + width - length + at % length] = is_hidden ? 0 : 1;
    if (is_hidden) others[at] = others[at] == 2 ? 1 : 2;
  }
  inputs[mask_name] = convert(Tensor::of(mask.shape(), is_real), mask.type());
  std::array both = {inputs, inputs};
  both[1][ids_name] = convert(Tensor::of(ids.shape(), others), ids.type());
  return both;
}

std::vector<size_t> axes_that_differ(const Tensor& first, const Tensor& second, const Shape& ids) {
  if (!is_numeric(first.type()) || first.shape() != second.shape()) return {};
  const std::vector<float> a = to_vector<float>(first);
  const std::vector<float> b = to_vector<float>(second);
  float largest = 0;
  for (const float value : a)
    largest = std::max(largest, value > kMildestMask ? std::abs(value) : 0);
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < first.rank(); ++axis) {
    if (first.shape()[axis] != ids[1] && first.shape()[axis] != ids[0] * ids[1]) continue;
    const auto layout = ChannelLayout::around(first.shape(), axis);
    std::array<double, 2> changed{};
    std::array<double, 2> all{};
    layout.for_each_run([&](size_t position, size_t offset) {
      const size_t side = is_hidden_in_trial(position % ids[1], ids[1]) ? 1 : 0;
      all[side] += static_cast<double>(layout.inner);
      for (size_t i = offset; i < offset + layout.inner; ++i)
        changed[side] += std::abs(a[i] - b[i]) > kLeastChange * largest ? 1 : 0;
    });
    const auto [low, high] = std::minmax({changed[0] / all[0], changed[1] / all[1]});
    // Features that are often zero may differ too, but not in every hidden position or in none.
    if (high > 0 && (low == 0 || (high > kNearlyAllChange && high > 2 * low))) axes.push_back(axis);
  }
  return axes;
}

ByName<std::vector<size_t>> find_token_axes(const Runner& runner,
                                            const std::vector<std::string>& tensors,
                                            const TensorMap& inputs) {
  const std::array<TensorMap, 2> trials = trial_inputs(inputs);
  const auto& [ids_name, ids] = *input_with_role(inputs, InputRole::token_ids);
  Runner::Pass first(runner, trials[0]);
  Runner::Pass second(runner, trials[1]);
  ByName<std::vector<size_t>> axes;
  for (const std::string& name : tensors) {
    if (axes.contains(name)) continue;
    axes[name] = axes_that_differ(first.get(name), second.get(name), ids.shape());
    first.drop(name);
    second.drop(name);
  }
  return axes;
}

/// Types of under 8 bits are widened, so that each element has bytes of its own.
Tensor with_whole_bytes(const Tensor& tensor) {
  if (bits_of(tensor.type()) >= 8) return tensor;
  return convert(tensor, is_signed_integer(tensor.type()) ? ElementType::int8 : ElementType::uint8);
}

/// A batch's padding, as [rows, length].
struct PaddedBatch {
  std::vector<bool> is_real;
  size_t rows;
  size_t length;

  /// The rows lie along the token axis itself, along the first axis, or right behind the tokens.
  Tensor along_one_axis(const Tensor& tensor, size_t axis) const {
    Shape shape = tensor.shape();
    const auto layout = ChannelLayout::around(shape, axis);
    const bool is_flat = layout.channels == rows * length;
    const size_t batch_axis = axis == 0 ? 1 : 0;
    if (!is_flat && (batch_axis >= shape.size() || shape[batch_axis] % rows != 0)) return tensor;
    if (!is_flat) shape[batch_axis] /= static_cast<int64_t>(rows);
    shape[axis] = std::ranges::count(is_real, true);
    const auto kept = ChannelLayout::around(shape, axis);
    const size_t run = kept.inner * bits_of(tensor.type()) / 8;
    std::string bytes;
    for (size_t outer = 0; outer < kept.outer; ++outer) {
      for (size_t at = 0; at < is_real.size(); ++at) {
        const size_t row = at / length;
        const size_t in_rows = axis == 0 ? at % length * rows + row
                                         : (row * kept.outer + outer) * length + at % length;
        if (is_real[at])
          bytes +=
              tensor.chars().substr((is_flat ? outer * rows * length + at : in_rows) * run, run);
      }
    }
    return Tensor::from_bytes(tensor.type(), std::move(shape), std::move(bytes));
  }

  /// Attention's scores, which are no rectangle once the rows differ in length.
  Tensor along_two_axes(const Tensor& tensor, size_t first, size_t second) const {
    if (rows == 1) return along_one_axis(along_one_axis(tensor, first), second);
    const size_t first_step = ChannelLayout::around(tensor.shape(), first).inner;
    const size_t second_step = ChannelLayout::around(tensor.shape(), second).inner;
    std::vector<bool> keeps(tensor.size());
    for (size_t i = 0; i < keeps.size(); ++i) {
      const size_t row = i / (keeps.size() / rows) * length;
      keeps[i] = is_real[row + i / first_step % length] && is_real[row + i / second_step % length];
    }
    return kept_elements(tensor, keeps, tensor.rank() - 1);
  }

  Tensor without_padding(const Tensor& tensor, const std::vector<size_t>& axes) const {
    const auto counts_tokens = [&](size_t axis) {
      const auto size = axis < tensor.rank() ? static_cast<size_t>(tensor.shape()[axis]) : 0;
      return size == length || (size == rows * length && axes.size() == 1);
    };
    if (axes.empty() || !std::ranges::all_of(axes, counts_tokens)) return tensor;
    return axes.size() == 1 ? along_one_axis(with_whole_bytes(tensor), axes[0])
                            : along_two_axes(with_whole_bytes(tensor), axes[0], axes[1]);
  }
};

}  // namespace

Padding::Padding(const Runner& runner, std::vector<std::string> tensors)
    : find_axes_([&runner, tensors = std::move(tensors)](const TensorMap& inputs) {
        return find_token_axes(runner, tensors, inputs);
      }) {}

Padding::Padding(const Model& model, const Runtime& runtime)
    : find_axes_([&model, &runtime](const TensorMap& inputs) {
        const std::vector<std::string>& outputs = model.graph.outputs;
        return find_token_axes(Runner(runtime, model, outputs, {}), outputs, inputs);
      }) {}

Padding::Filter Padding::in(const TensorMap& inputs) const {
  std::vector<bool> is_real = real_positions(inputs);
  if (std::ranges::count(is_real, false) == 0)
    return [](const std::string& /*name*/, const Tensor& tensor) { return tensor; };
  std::call_once(found_, [&] {
    try {
      axes_ = find_axes_(inputs);
    } catch (const RuntimeError&) {
      axes_.clear();  // the sample's own run will fail too, and say why
    }
  });
  const Shape& ids = input_with_role(inputs, InputRole::token_ids)->second.shape();
  return [this, batch = PaddedBatch{std::move(is_real), static_cast<size_t>(ids[0]),
                                    static_cast<size_t>(ids[1])}](const std::string& name,
                                                                  const Tensor& tensor) {
    const auto axes = axes_.find(name);
    return axes == axes_.end() ? tensor : batch.without_padding(tensor, axes->second);
  };
}

Tensor kept_elements(const Tensor& tensor, const std::vector<bool>& keeps,
                     std::optional<size_t> channel_axis) {
  const Tensor whole = with_whole_bytes(tensor);
  const size_t size = bits_of(whole.type()) / 8;
  const std::string_view all = whole.chars();
  std::string bytes;
  for (size_t start = 0, end = 0; start < keeps.size(); start = end + 1) {
    for (end = start; end < keeps.size() && keeps[end];) ++end;
    bytes += all.substr(start * size, (end - start) * size);
  }
  Shape shape(std::max<size_t>(whole.rank(), 2), 1);
  shape[shape.size() - (channel_axis == shape.size() - 1 ? 2 : 1)] =
      std::ssize(bytes) / static_cast<int64_t>(size);
  return Tensor::from_bytes(whole.type(), std::move(shape), std::move(bytes));
}

}  // namespace quantscope::inline run
