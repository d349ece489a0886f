#include "core/samples/data_split.h"

#include <algorithm>
#include <utility>

namespace quantscope::inline samples {
namespace {

/// The SQNR of fewer samples is mostly chance.
constexpr size_t kFewestReported = 16;
/// That many can prove an agreement of 98%, and each costs three times a calibration sample.
constexpr size_t kMostReported = 128;
/// Below this, holding out a fifth would leave a single sample to choose by.
constexpr size_t kFewestToHoldAnyOut = 10;
/// Every candidate runs on all of them.
constexpr size_t kMostHeldOut = 64;

/// Copies of one sample are neighbours in a set.
bool separates_copies(const SampleSet& samples, size_t boundary) {
  return boundary > 0 && samples.checksum(boundary - 1) == samples.checksum(boundary);
}

size_t report_size(const SampleSet& samples, size_t most) {
  size_t size = std::min(most, std::clamp(samples.size() / 4, kFewestReported, kMostReported));
  while (separates_copies(samples, size)) --size;
  return size;
}

}  // namespace

DataSplit::DataSplit(SampleSet all)
    : all_(std::move(all)), reported_(report_size(all_, all_.size() / 2)) {}

DataSplit::DataSplit(SampleSet all, size_t reported) : all_(std::move(all)), reported_(reported) {}

DataSplit DataSplit::sparing_small_sets(SampleSet all) {
  const size_t reported = report_size(all, all.size() < 2 * kFewestReported ? 0 : all.size() / 2);
  return {std::move(all), reported};
}

DataSplit DataSplit::for_a_search(SampleSet all) {
  const size_t reported = report_size(all, all.size() / 4);
  return {std::move(all), reported};
}

bool DataSplit::has_own_report() const {
  return reported_ > 0 && !separates_copies(all_, reported_);
}

size_t DataSplit::held_out() const {
  const size_t size = all_.size() - reported_;
  return size < kFewestToHoldAnyOut ? 0 : std::min(size / 5, kMostHeldOut);
}

SampleSet DataSplit::selection() const {
  return held_out() > 0 ? calibration().first(held_out()) : calibration();
}

}  // namespace quantscope::inline samples
