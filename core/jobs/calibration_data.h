#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/quantize/judge.h"
#include "core/samples/remarks.h"

namespace quantscope {

/// A job's samples, in the order of a CalibrationSet.
class OrderedSamples {
 public:
  /// Unlike --samples, `most_samples` is content with fewer.
  OrderedSamples(const Model& model, const DataOptions& options,
                 std::optional<int64_t> most_samples, const Host& host, Remarks& remarks);

  const Samples& as_given() const { return *samples_; }
  const CalibrationSet& set() const { return set_; }

 private:
  std::unique_ptr<Samples> samples_;
  CalibrationSet set_;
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

  const Samples& as_given() const { return samples_.as_given(); }
  const CalibrationSet& all() const { return samples_.set(); }
  /// Without those that are set aside.
  const CalibrationSet& set() const { return set_; }
  const Judge& judge();
  /// Those that are set aside; or else those held out, and enough others for a verdict.
  std::unique_ptr<Samples> to_analyse() const;
  std::string note_on_analysis(bool has_steps) const;

 private:
  const Model& model_;
  const Host& host_;
  OrderedSamples samples_;
  size_t aside_;
  CalibrationSet set_;
  std::optional<Judge> judge_;
};

}  // namespace quantscope
