#include "core/metrics/layer_tally.h"

#include "core/analysis/fields.h"
#include "core/stats/sample_metrics.h"

namespace quantscope::metrics {

LayerTally::LayerTally(LayerResult row, std::optional<size_t> channel_axis, const Stored& stored,
                       size_t rows)
    : row_(std::move(row)),
      accumulated_(channel_axis, stored.narrowed_to, stored.encoding),
      isolated_(channel_axis, ErrorTally::Histograms::no),
      accumulated_excerpts_(channel_axis, rows),
      isolated_excerpts_(channel_axis, rows) {}

void LayerTally::add(SampleId sample, const LayerTensors& tensors) {
  const Shape& shape = tensors.reference.shape();
  if (tensors.candidate.shape() != shape) {
    ++shape_mismatches_;
  } else {
    const ErrorSums sums =
        accumulated_.error.add(tensors.reference, tensors.candidate, sample.index);
    accumulated_excerpts_.add(sample, tensors.reference, tensors.candidate, sums);
    if (!row_.first_sample && tensors.reference.size() > 0) {
      row_.first_sample = sample_metrics(tensors.reference, tensors.candidate);
    }
    if (const auto reach = accumulated_.reach_of(tensors.rescaled)) {
      accumulated_.clipped.add(reach->values, reach->limits);
    }
    if (accumulated_.encoding) accumulated_.codes.add(tensors.tapped);
  }

  // A figure over some of the samples would pass for one over all.
  if (!row_.isolated_missing.empty()) return;
  if (!tensors.isolated) {
    row_.isolated_missing = tensors.isolated_missing;
  } else if (tensors.isolated->shape() != shape) {
    row_.isolated_missing = "on the reference's inputs, the candidate's layer gives another shape";
  } else {
    const Tensor expected = tensors.replayed.value_or(tensors.reference);
    const ErrorSums sums = isolated_.add(expected, *tensors.isolated, sample.index);
    isolated_excerpts_.add(sample, expected, *tensors.isolated, sums);
  }
}

void LayerTally::append(LayerTally later) {
  if (!row_.first_sample) row_.first_sample = later.row_.first_sample;
  if (row_.isolated_missing.empty()) row_.isolated_missing = later.row_.isolated_missing;
  accumulated_.append(std::move(later.accumulated_));
  isolated_.append(std::move(later.isolated_));
  accumulated_excerpts_.append(std::move(later.accumulated_excerpts_));
  isolated_excerpts_.append(std::move(later.isolated_excerpts_));
  shape_mismatches_ += later.shape_mismatches_;
}

void LayerTally::pack(Packer& packer) {
  packer(row_.first_sample, row_.isolated_missing, accumulated_, isolated_, accumulated_excerpts_,
         isolated_excerpts_, shape_mismatches_);
}

LayerResult LayerTally::result() const {
  const bool has_isolated = row_.isolated_missing.empty();
  LayerResult result = row_;
  result.accumulated = accumulated_.error.figures();
  result.accumulated_excerpts = accumulated_excerpts_.result();
  if (has_isolated) {
    result.isolated = isolated_.figures();
    result.isolated_excerpts = isolated_excerpts_.result();
  }
  result.distribution = accumulated_.distribution(has_isolated ? &isolated_ : nullptr);
  result.distribution.shape = row_.distribution.shape;
  result.distribution.rescaled = row_.distribution.rescaled;
  return result;
}

void LayerTally::lead_with(SampleId sample, const LayerTensors& tensors,
                           LayerResult& result) const {
  const std::optional<Channels>& channels = result.distribution.channels;
  const size_t channel = channels && !channels->worst.empty() ? channels->worst.front().index : 0;
  accumulated_excerpts_.lead_with(sample, tensors.reference, tensors.candidate, channel,
                                  result.accumulated_excerpts);
  if (!result.isolated || !tensors.isolated) return;
  isolated_excerpts_.lead_with(sample, tensors.replayed.value_or(tensors.reference),
                               *tensors.isolated, channel, result.isolated_excerpts);
}

}  // namespace quantscope::metrics
