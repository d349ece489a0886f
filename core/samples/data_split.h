#pragma once

#include "core/samples/sample_set.h"

namespace quantscope::inline samples {

/// Which samples a job fits to, which choose between its candidates, and which only report:
///
///   | report | selection | fitting |
///            |<--- calibration --->|
///
/// A figure from samples that a model was fitted to, or chosen by, is too good.
class DataSplit {
 public:
  /// Keeps the usual share for the report: a quarter, but at least 16 and at most 128 samples, and
  /// never more than half.
  explicit DataSplit(SampleSet all);
  /// `reported` is less than the size of `all`.
  DataSplit(SampleSet all, size_t reported);
  /// The usual split, but with no report of its own for under 32 samples: halving so small a
  /// calibration costs a model more than its figure is worth.
  static DataSplit sparing_small_sets(SampleSet all);
  /// The usual split, but with a report of no more than a quarter: a search needs more samples of
  /// its own than a single fit does.
  static DataSplit for_a_search(SampleSet all);

  const SampleSet& all() const { return all_; }
  /// Whether the report's samples are in no other part, not even as copies.
  bool has_own_report() const;
  /// All samples, if none is kept for it.
  SampleSet report() const { return reported_ > 0 ? all_.first(reported_) : all_; }
  SampleSet calibration() const { return all_.part(reported_, all_.size()); }
  /// How many at the front of the calibration are not fitted to while candidates are compared.
  size_t held_out() const;
  /// The whole calibration, if none of it is held out.
  SampleSet selection() const;
  SampleSet fitting() const { return all_.part(reported_ + held_out(), all_.size()); }

 private:
  SampleSet all_;
  size_t reported_;
};

}  // namespace quantscope::inline samples
