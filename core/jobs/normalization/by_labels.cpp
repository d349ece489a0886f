// A classifier ranks the true class higher on images that are prepared as in its training. The
// choices run on more and more samples, and each drops out once a sign test puts it behind the
// best.

#include <algorithm>
#include <numeric>

#include "core/diagnose/label_ranks.h"
#include "core/jobs/normalization/evidence.h"
#include "core/metrics/metric.h"
#include "core/run/tap.h"
#include "core/stats/intervals.h"

namespace quantscope::jobs {
namespace {

constexpr size_t kFirstRound = 16;
constexpr size_t kMostSamples = 128;
constexpr double kDeviations = 2;

struct Trial {
  ImageNormalization normalization;
  std::unique_ptr<Samples> samples;
  diagnose::LabelRanks ranks;
};

/// Files are often sorted by class, so each round takes its samples from all over.
std::vector<size_t> scattered(size_t first, size_t end, size_t count) {
  size_t stride = count * 5 / 8;
  while (std::gcd(stride, count) != 1) ++stride;
  std::vector<size_t> indices;
  for (size_t i = first; i < end; ++i) indices.push_back(i * stride % count);
  return indices;
}

}  // namespace

std::vector<ImageNormalization> best_by_labels(const Model& model,
                                               std::vector<ImageNormalization> choices,
                                               const OpenNormalized& open, const Host& host) {
  std::vector<Trial> left;
  for (ImageNormalization& choice : choices) {
    std::unique_ptr<Samples> samples = open(choice);
    left.push_back({std::move(choice), std::move(samples)});
  }
  const Tap tap(model, {model.graph.outputs.front()}, {}, host);
  int64_t classes = 0;
  tap.run(left.front().samples->load(0), [&](const std::string& /*name*/, const Tensor& output) {
    classes = metrics::class_count(output).value_or(0);
  });
  if (classes < 2) return {};

  const size_t count = left.front().samples->size();
  const size_t most = std::min(count, kMostSamples);
  for (size_t done = 0; done < most && (done == 0 || left.size() > 1);) {
    const size_t end = std::min(most, std::max(2 * done, kFirstRound));
    for (Trial& each : left) each.ranks.add(tap, *each.samples, scattered(done, end, count), host);
    done = end;
    std::ranges::stable_sort(left, {}, [](const Trial& each) { return each.ranks.loss(); });
    const diagnose::LabelRanks best = left.front().ranks;
    std::erase_if(left, [&](const Trial& each) { return best.beats(each.ranks, kDeviations); });
  }
  const diagnose::LabelRanks& best = left.front().ranks;
  const double least_accuracy =
      wilson_interval(best.accuracy(), static_cast<double>(best.size())).min;
  if (least_accuracy <= 1 / static_cast<double>(classes)) return {};
  choices.clear();
  for (Trial& each : left) choices.push_back(std::move(each.normalization));
  return choices;
}

}  // namespace quantscope::jobs
