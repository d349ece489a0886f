#pragma once

#include <optional>
#include <vector>

#include "core/base/host.h"
#include "core/dumps/match/lookahead.h"

namespace quantscope::dumps {

/// The step that a file fitted best, whether or not it was paired with it.
struct BestFit {
  size_t step = 0;
  Fit fit;
  double correlation = 0;
  std::optional<size_t>
      tied_file;  ///< another file that fitted as well, so that neither was paired
};

/// Pairs the steps in the order in which they run. Each is computed from the device's own values
/// where there are files for them, so its file fits it closely however far the device has drifted,
/// and also behind a layer that went wrong.
class DumpWalk {
 public:
  /// `reference_run` has each step's values on the pairing's inputs. Both must outlive the walk.
  DumpWalk(Pairing& pairing, const std::vector<Expected>& reference_run, Progress& progress);

  /// Pairs anew all steps from this one on, but those that their readers confirmed. Throws
  /// InputError if a line of the map does not fit.
  void run(size_t first_step);

  /// Nothing if the file's values are like no step's.
  const std::optional<BestFit>& best_fit(size_t file) const { return best_fits_[file]; }
  const NamedFiles& names() const { return names_; }

 private:
  bool is_named(size_t file) const { return names_.step_of(file) == step_; }

  void catch_up();
  void visit();
  /// The key by which the files for the present step are sorted, the best last.
  auto rank_key(const Match& match, double most_explained) const;
  std::vector<Match> options();
  bool is_available(const Match& match);
  std::optional<StepPair> choose(const std::vector<Match>& ranked);
  std::optional<StepPair> by_name_alone();
  /// For a file whose gains are so uneven that it hardly resembles the step without them.
  std::optional<StepPair> by_gains(const std::vector<Match>& ranked);
  void adopt(StepPair made);
  bool is_ambiguous(const Match& best, const std::vector<Match>& ranked);
  const Match* worth_refitting(const std::vector<Match>& ranked);

  Pairing& pairing_;
  const SteppedModel& model_;
  const std::vector<Expected>& reference_run_;
  Progress& progress_;
  NamedFiles names_;
  std::vector<std::optional<BestFit>> best_fits_;

  int early_refits_ = 0;

  // Of the present step.
  std::optional<Walk> walk_;
  size_t step_ = 0;
  Tensor values_;
  Expected expected_;
  std::optional<Lookahead> lookahead_;
};

}  // namespace quantscope::dumps
