#include "core/compare/sample_loop.h"

#include <format>

#include "core/base/strings.h"
#include "core/samples/missing_values.h"

namespace quantscope::compare {

void Turn::at_row(size_t row, const std::function<void()>& tally) const {
  order_.enter(number_, row);
  on_row_(row);
  tally();
  order_.leave(number_);
}

void SampleLoop::Counts::append(const Counts& later) {
  samples += later.samples;
  if (with_nan == 0 && later.with_nan > 0) first_with_nan = later.first_with_nan;
  with_nan += later.with_nan;
}

void SampleLoop::run(const TensorSource& source, const Workers& workers, Progress& progress) {
  const size_t steps = std::max<size_t>(source.rows, 1);
  const auto report_at = [&](size_t turn, size_t step) {
    progress.report("Comparing", turn * steps + step, source.samples * steps);
  };
  report_at(0, 0);
  SampleOrder order;
  order.run(workers, source.threads, source.samples, [&](size_t turn) {
    const auto on_row = [&](size_t row) {
      if (source.rows > 0) report_at(turn, row);
    };
    const std::optional<PairedOutputs> read = source.read(Turn(order, turn, on_row));
    if (!read) return;
    const bool has_nan = holds_nan(read->sample);
    order.enter(turn, SampleOrder::kLastStep);
    counts_.append({1, has_nan ? 1U : 0U, read->sample.name});
    if (!outputs_ && !read->reference.empty()) outputs_ = source.start_outputs(*read);
    if (outputs_ && read->reference.size() == outputs_->size())
      outputs_->add(read->index, read->sample, read->reference, read->candidate);
    report_at(turn + 1, 0);
  });
}

void SampleLoop::save(Packer& packer) {
  packer(counts_);
  outputs_.value().save(packer);
}

void SampleLoop::append_saved(Packer& packer) {
  Counts later;
  packer(later);
  counts_.append(later);
  outputs_.value().append_saved(packer);
}

void SampleLoop::report(Analysis& analysis) {
  analysis.samples = counts_.samples;
  if (outputs_) outputs_->report(analysis);
  if (counts_.with_nan == 0) return;
  const std::string spoiled = counted(counts_.with_nan, "sample");
  analysis.warnings.push_back(
      std::format("The data holds NaN in {}, first in '{}'. That spoils the figures.", spoiled,
                  counts_.first_with_nan));
  analysis.gaps.push_back({kWrongInputs, std::format("There is NaN in {}.", spoiled),
                           "Correct the data, or leave those samples out."});
}

}  // namespace quantscope::compare
