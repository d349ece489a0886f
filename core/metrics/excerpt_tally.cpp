#include "core/metrics/excerpt_tally.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "core/analysis/fields.h"
#include "core/io/packer.h"
#include "core/stats/kernels.h"
#include "core/tensor/convert.h"

namespace quantscope::metrics {
namespace {

constexpr size_t kSamples = 3;
constexpr size_t kChannels = 3;
constexpr size_t kElements = 8;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

size_t side_for(size_t layers) {
  if (layers <= 40) return 64;
  return layers <= 1000 ? 32 : 16;
}

float gap_of(const WorstElement& element) {
  return gap_between(static_cast<float>(element.reference), static_cast<float>(element.candidate));
}

/// Noise to signal.
double badness_of(const ErrorSums& sums) {
  if (sums.new_non_finite > 0) return kInfinity;
  return sums.error_energy / std::max(sums.reference_energy, 1e-100);
}

double error_energy(std::span<const float> reference, std::span<const float> candidate) {
  // With channels last, a call of the kernel would cost far more than its one element.
  if (reference.size() == 1) {
    const double gap = gap_between(reference[0], candidate[0]);
    return gap * gap;
  }
  const ErrorSums sums = sum_errors(reference, candidate);
  return sums.new_non_finite > 0 ? kInfinity : sums.error_energy;
}

/// Keeps a list of the greatest in order. Of equals, the earlier stays ahead.
template <typename T>
void insert_ranked(std::vector<T>& list, T item, size_t most, auto key) {
  const auto place = std::ranges::upper_bound(list, std::invoke(key, item), std::greater(), key);
  list.insert(place, std::move(item));
  if (list.size() > most) list.pop_back();
}

}  // namespace

struct ExcerptTally::Pair {
  SampleId sample;
  const Shape& shape;
  std::span<const float> reference;
  std::span<const float> candidate;
};

ExcerptTally::ExcerptTally(std::optional<size_t> channel_axis, size_t layers)
    : channel_axis_(channel_axis), side_(side_for(layers)) {}

void ExcerptTally::add(SampleId sample, const Tensor& reference, const Tensor& candidate,
                       const ErrorSums& sums) {
  const double badness = badness_of(sums);
  const bool has_worse_planes = samples_.size() < kSamples || badness > samples_.back().badness;
  const bool has_worse_elements =
      (sums.new_non_finite > 0 ? kInfinity : sums.max_abs_error) > least_gap();
  if (reference.size() == 0 || !(has_worse_planes || has_worse_elements)) return;

  const Tensor r = convert(reference, ElementType::float32);
  const Tensor c = convert(candidate, ElementType::float32);
  const Pair pair{sample, reference.shape(), r.values<float>(), c.values<float>()};
  if (has_worse_elements) add_elements(pair);
  if (has_worse_planes) {
    insert_ranked(samples_, {badness, worst_planes(pair)}, kSamples, &KeptSample::badness);
  }
}

void ExcerptTally::append(ExcerptTally later) {
  for (KeptSample& sample : later.samples_)
    insert_ranked(samples_, std::move(sample), kSamples, &KeptSample::badness);
  for (const WorstElement& element : later.elements_)
    insert_ranked(elements_, element, kElements, gap_of);
  if (!later.elements_.empty() && elements_.front().sample == later.elements_.front().sample)
    worst_elements_plane_ = std::move(later.worst_elements_plane_);
}

void ExcerptTally::KeptSample::pack(Packer& packer) {
  packer(badness, planes);
  Packer::require(!planes.empty());
}

void ExcerptTally::pack(Packer& packer) {
  packer(samples_, elements_, worst_elements_plane_);
  Packer::require(!worst_elements_plane_ || !samples_.empty());
}

float ExcerptTally::least_gap() const {
  return elements_.size() < kElements ? 0 : gap_of(elements_.back());
}

void ExcerptTally::add_elements(const Pair& pair) {
  float least = least_gap();
  const size_t size = pair.reference.size();
  for (size_t i = 0;
       (i += count_close(pair.reference.subspan(i), pair.candidate.subspan(i), least)) < size;
       ++i) {
    const float r = pair.reference[i];
    const float c = pair.candidate[i];
    if (gap_between(r, c) <= least) continue;
    insert_ranked(elements_, {pair.sample.index, coordinates_of(i, pair.shape), r, c}, kElements,
                  gap_of);
    least = least_gap();
  }
  if (elements_.empty() || elements_.front().sample != pair.sample.index) return;
  const std::optional<size_t> axis = PlaneLayout(pair.shape, channel_axis_).axis();
  worst_elements_plane_ = plane_of(pair, axis ? elements_.front().at.at(*axis) : 0);
}

Plane ExcerptTally::plane_of(const Pair& pair, size_t channel) const {
  Plane plane =
      PlaneLayout(pair.shape, channel_axis_).cut(pair.reference, pair.candidate, channel, side_);
  plane.sample = pair.sample.index;
  plane.sample_name = pair.sample.name;
  return plane;
}

std::vector<Plane> ExcerptTally::worst_planes(const Pair& pair) const {
  const PlaneLayout layout(pair.shape, channel_axis_);
  const auto around = ChannelLayout::around(pair.shape, layout.axis());
  // By energy rather than SQNR, which is lowest in channels that have nothing to show.
  std::vector<double> errors(layout.channels());
  if (errors.size() > 1) {
    around.for_each_run([&](size_t channel, size_t offset) {
      errors[channel] += error_energy(pair.reference.subspan(offset, around.inner),
                                      pair.candidate.subspan(offset, around.inner));
    });
  }
  std::vector<size_t> order(errors.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t channel) { return errors[channel]; });

  std::vector<Plane> planes;
  for (const size_t channel : std::span(order).first(std::min(kChannels, order.size()))) {
    planes.push_back(plane_of(pair, channel));
  }
  return planes;
}

Excerpts ExcerptTally::result() const {
  Excerpts excerpts{.worst_elements = elements_};
  for (const KeptSample& sample : samples_) {
    excerpts.planes.insert(excerpts.planes.end(), sample.planes.begin(), sample.planes.end());
  }
  if (const std::optional<Plane>& extra = worst_elements_plane_) {
    const auto is_it = [&](const Plane& plane) {
      return plane.sample == extra->sample && plane.channel == extra->channel;
    };
    // Second, so that it is among the last to be trimmed.
    if (std::ranges::none_of(excerpts.planes, is_it))
      excerpts.planes.insert(excerpts.planes.begin() + 1, *extra);
  }
  return excerpts;
}

void ExcerptTally::lead_with(SampleId sample, const Tensor& reference, const Tensor& candidate,
                             size_t channel, Excerpts& excerpts) const {
  if (reference.size() == 0 || reference.shape() != candidate.shape()) return;
  if (channel >= PlaneLayout(reference.shape(), channel_axis_).channels()) channel = 0;
  std::erase_if(excerpts.planes, [&](const Plane& plane) {
    return plane.sample == sample.index && plane.channel == channel;
  });
  const Tensor r = convert(reference, ElementType::float32);
  const Tensor c = convert(candidate, ElementType::float32);
  excerpts.planes.insert(
      excerpts.planes.begin(),
      plane_of({sample, reference.shape(), r.values<float>(), c.values<float>()}, channel));
}

}  // namespace quantscope::metrics
