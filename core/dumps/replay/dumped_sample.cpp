#include "core/dumps/replay/dumped_sample.h"

#include <format>

#include "core/base/error.h"

namespace quantscope::dumps {
namespace {

/// `stated` is the vendor's encoding, if there is one.
ValueGrid grid_for(const Tensor& values, const Reading& reading,
                   const std::optional<Encoding>& stated, const Step& step, bool run_is_quantized) {
  if (reading.encoding) return grid_of(values, *reading.encoding);
  // Indices and flags are right or wrong.
  if (!is_float(values.type())) return {.step = 1, .unit = 0.25};
  ValueGrid grid = find_grid(values, stated ? stated : step.encoding);
  // One or two values cannot show their grid, and may be only a few steps from 0.
  if (run_is_quantized && grid.step == 0 && values.size() <= 2 && !step.encoding)
    grid.unit *= 1 / kFinestShare / 16;
  // The replay is rounded to the model's grid, whether or not the file is.
  if (step.encoding) grid.unit = std::max<double>(grid.unit, step.encoding->scales[0]);
  return grid;
}

}  // namespace

DumpedSample::DumpedSample(const SteppedModel& model, const DumpAlignment& alignment,
                           const DumpSample& sample)
    : model_(model), alignment_(alignment), sample_(sample) {
  for (const DumpTensor& tensor : sample.tensors) by_key_.emplace(tensor.key, &tensor);
}

const DumpTensor* DumpedSample::dumped(size_t step) const {
  const auto found = by_key_.find(alignment_.files[step].value().dumped->key);
  return found == by_key_.end() ? nullptr : found->second;
}

const DumpedSample::Held& DumpedSample::read(size_t step, const Shape& shape) {
  if (const auto held = held_.find(step); held != held_.end()) return held->second;
  const StepFile& file = alignment_.files[step].value();
  const DumpTensor* tensor = dumped(step);
  if (!tensor) {
    throw InputError(file.dumped->path, "it is missing from " + sample_.name, "Dump it again");
  }
  std::optional<Reading> reading = reading_for(file.reading, *tensor, shape);
  if (!reading) {
    throw InputError(tensor->path,
                     std::format("its size is not that of {}", tensor::describe(shape)),
                     "Dump it again");
  }
  // A device that quantizes on the fly has other scales in each sample.
  if (reading->encoding && tensor->encoding && tensor->encoding != file.dumped->encoding) {
    reading->encoding = tensor->encoding;
  }
  DeviceTensor read = read_as(*tensor, *reading);
  ValueGrid grid =
      grid_for(read.values, *reading, tensor->encoding ? tensor->encoding : file.listed,
               model_[step], alignment_.is_quantized);
  grid.relative_tolerance = file.scale_tolerance;
  grid.slack = file.zero_point_tolerance;
  if (!reading->encoding) read.values = model_.as_read(step, read.values);
  shapes_[step] = shape;
  const auto gains = gains_.find(step);
  if (gains == gains_.end()) return held_[step] = {std::move(read), grid};
  read.values = gains->second.to_model(read.values);
  return held_[step] = {std::move(read), grid, gains->second};
}

const DumpedSample::Held& DumpedSample::read(size_t step, const Tensor& expected) {
  const Held& held = read(step, expected.shape());
  if (!alignment_.files[step].value().is_rescaled || gains_.contains(step)) return held;
  // For each sample anew, as a channel may be all zeros in the first.
  const ChannelGains& gains = gains_[step] = fit_channel_gains(
      expected, held.tensor.values, alignment_.channel_axes[step].value(), held.grid);
  return held_[step] = {{held.tensor.stored, gains.to_model(held.tensor.values)}, held.grid, gains};
}

ReplayContext DumpedSample::context(const TensorMap& inputs, size_t hidden_from) {
  const auto again = [this](size_t step) -> const Held& { return read(step, shapes_.at(step)); };
  return {
      inputs,
      {[this, hidden_from](size_t step) { return step < hidden_from && shapes_.contains(step); },
       [again](size_t step) { return again(step).tensor.values; }},
      [again](size_t step) {
        return again(step).grid.step > 0 && again(step).gains.factors.empty();
      },
      [again](size_t step) {
        return again(step).grid.relative_tolerance > 0 ? again(step).grid.step : 0;
      },
      [this](size_t step) { return alignment_.files[step].value().evidence; }};
}

}  // namespace quantscope::dumps
