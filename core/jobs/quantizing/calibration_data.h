#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/jobs/normalization/input_checks.h"
#include "core/samples/remarks.h"
#include "core/search/judge.h"

namespace quantscope::jobs {

/// A job's samples, in the order of a SampleSet.
class OrderedSamples {
 public:
  /// Unlike --samples, `most_samples` is content with fewer.
  OrderedSamples(const Model& model, const DataOptions& options,
                 std::optional<int64_t> most_samples, const Host& host, Remarks& remarks);

  const InputRanges& ranges() const { return ranges_; }
  const SampleSet& set() const { return set_; }

 private:
  std::unique_ptr<Samples> samples_;
  SampleSet set_;
  InputRanges ranges_;
};

/// A job's samples, split into those that steps are fitted to and those that judge them.
class CalibrationData {
 public:
  /// How many samples to keep out of the set, given how many there are.
  using SetAside = std::function<size_t(size_t samples)>;

  /// The judge goes by `model`.
  CalibrationData(const Model& model, const DataOptions& options,
                  std::optional<int64_t> most_samples, const Host& host, Remarks& remarks,
                  const SetAside& set_aside = nullptr);

  const InputRanges& ranges() const { return samples_.ranges(); }
  const SampleSet& all() const { return samples_.set(); }
  /// Without those that are set aside.
  const SampleSet& set() const { return set_; }
  const search::Judge& judge();
  /// Those that are set aside; or else those held out, and enough others for a verdict.
  std::unique_ptr<Samples> to_analyse() const;
  std::string note_on_analysis(bool has_steps) const;

 private:
  const Model& model_;
  const Host& host_;
  OrderedSamples samples_;
  size_t aside_;
  SampleSet set_;
  std::optional<search::Judge> judge_;
};

}  // namespace quantscope::jobs
