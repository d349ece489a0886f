#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/analysis/analysis.h"

namespace quantscope::inline analysis {

/// An earlier result, which a later one may not fall below: `--baseline`.
class Baseline {
 public:
  /// Each of `tolerances` is NAME=AMOUNT. Throws InputError for a bad one, or if `earlier`, which
  /// errors call `name`, has no figures.
  Baseline(Analysis earlier, const std::string& name, std::span<const std::string> tolerances);

  /// A sentence on each way in which the result is worse, and then one on where. Empty if it is
  /// not.
  std::vector<std::string> losses(const Analysis& now) const;
  /// A sentence on why the two may differ by chance, if they may.
  std::optional<std::string> caveat(const Analysis& now) const;

 private:
  void add_losses(const OutputResult& before, const OutputResult& now,
                  std::vector<std::string>& losses) const;
  std::optional<std::string> layer_that_lost_most(const Analysis& now) const;

  Analysis earlier_;
  double sqnr_db_ = 1;  ///< as much as another build of the runtime moves it
  double agreement_ = 0.01;
  double accuracy_drop_ = 1;
};

}  // namespace quantscope::inline analysis
