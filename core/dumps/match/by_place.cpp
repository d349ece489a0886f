#include "core/dumps/match/by_place.h"

#include "core/dumps/match/by_readers.h"
#include "core/dumps/match/rescaled_files.h"
#include "core/dumps/match/thresholds.h"
#include "core/graph/operators.h"

namespace quantscope::dumps {
namespace {

/// Which kinds of step a dump has files for: a device that fuses one Conv and Add fuses them all.
class FusionPattern {
 public:
  explicit FusionPattern(const Pairing& pairing) : model_(pairing.model) {
    ByName<Count> counts;
    for (size_t step = 0; step < model_.size(); ++step) {
      Count& count = counts[kind_of(step)];
      before_.push_back(count);
      count.paired += pairing.pairs[step] ? 1 : 0;
      ++count.all;
    }
  }

  bool may_have_file(size_t step) const {
    return precedent(step).value_or(model_[step].tail == step);
  }
  bool should_have_file(size_t step) const {
    return precedent(step).value_or(model_[step].tail == step && !is_foldable(step));
  }

 private:
  struct Count {
    size_t paired = 0;
    size_t all = 0;
  };

  /// Whether steps of this kind have files. Only earlier steps count, as none is paired behind a
  /// destroyed tensor.
  std::optional<bool> precedent(size_t step) const {
    if (model_[step].is_input() || model_[step].rearranges()) return false;
    const auto [paired, all] = before_[step];
    if (paired == 0 && all < 2) return std::nullopt;
    return kPairedStepOneIn * paired >= all;
  }

  /// Whether a bias or a normalization follows it, which devices fold into it.
  bool is_foldable(size_t step) const {
    if (model_[step].readers.size() != 1 || model_[step].encoding) return false;
    const Step& reader = model_[model_[step].readers[0]];
    return reader.operands.size() == 1 &&
           is_one_of(reader.op_type(), {"Add", "BatchNormalization"});
  }

  std::string kind_of(size_t step) const {
    if (is_foldable(step)) return "foldable";
    return std::string(model_[step].op_type()) +
           (model_[step].tail == step ? "" : " within a layer");
  }

  const SteppedModel& model_;
  std::vector<Count> before_;  ///< by step
};

/// A scale that is fitted to so few elements is a guess, which would spoil the next layer's replay.
bool is_guesswork(const Pairing& pairing, size_t step, const Match& match) {
  if (match.scale_source != ScaleSource::fitted || pairing.model[step].readers.empty())
    return false;
  const size_t elements = element_count(match.reading.layout.shape);
  return elements < kFewestToPair ||
         (elements < kFewestToPairBehindGains && follows_gains(pairing, step));
}

std::vector<size_t> spare_files(const Pairing& pairing) {
  std::vector<size_t> files = pairing.free_files();
  std::erase_if(files, [&](size_t file) { return pairing.dumped(file).role == DumpRole::operand; });
  return files;
}

/// The unpaired files that fit no step tightly.
std::vector<size_t> unrecognized_files(const Pairing& pairing, const DumpWalk& walk) {
  std::vector<size_t> files = spare_files(pairing);
  std::erase_if(files, [&](size_t file) {
    return walk.best_fit(file) && walk.best_fit(file)->fit.is_tight();
  });
  return files;
}

std::vector<Hypothesis> hypotheses_at(size_t step, Pairing& pairing,
                                      const std::vector<size_t>& files, const Expected& expected) {
  // Once the dump's type and layout are known, they come first.
  const auto is_layer = [&](const std::optional<size_t>& paired) {
    return paired && !pairing.model[*paired].is_input();
  };
  const size_t tried = std::ranges::any_of(pairing.step_of, is_layer) ? 1 : kMostReadings;
  std::vector<Hypothesis> found;
  for (const size_t file : files) {
    const std::vector<Reading> readings = pairing.search.readings(file, expected.shape);
    for (size_t i = 0; i < readings.size(); ++i) {
      // But layers with other channel counts may not have shown how the device pads.
      const bool is_new_padding =
          is_padded(readings[i].layout) && !pairing.search.is_usual(readings[i]);
      const bool is_mostly_padding =
          element_count(readings[i].layout.stored_shape) > 2 * element_count(expected.shape);
      if (is_new_padding ? is_mostly_padding || i >= kMostReadings : i >= tried) continue;
      std::optional<Match> match = pairing.search.assume(file, readings[i], expected);
      if (match && !is_guesswork(pairing, step, *match)) found.push_back({step, std::move(*match)});
    }
  }
  return found;
}

/// A correct file behind a destroyed one is confirmed in its own place too, so take the first.
std::optional<Hypothesis> first_confirmed(Pairing& pairing, const std::vector<size_t>& files,
                                          const std::vector<Expected>& reference_run) {
  const FusionPattern pattern(pairing);
  size_t places = 0;
  for (size_t step = 0; step < reference_run.size() && places < kMostPlaces; ++step) {
    const bool is_open = pattern.may_have_file(step) || pairing.model[step].is_input();
    if (pairing.pairs[step] || !is_open || reference_run[step].values.empty()) continue;
    const std::vector<Hypothesis> hypotheses =
        hypotheses_at(step, pairing, files, reference_run[step]);
    if (!hypotheses.empty()) ++places;
    const std::optional<Hypothesis> found = confirmed_by_readers(pairing, hypotheses);
    if (!found) continue;
    // The next nodes may have been fused into this one.
    std::vector<Hypothesis> alternatives = {*found};
    for (size_t next = step;
         alternatives.size() < kMostFusedSteps && pairing.model[next].readers.size() == 1;) {
      next = pairing.model[next].readers[0];
      if (pairing.pairs[next] || reference_run[next].shape != reference_run[step].shape) break;
      if (!pattern.may_have_file(next)) continue;
      if (auto match =
              pairing.search.assume(found->match.file, found->match.reading, reference_run[next])) {
        alternatives.push_back({next, std::move(*match)});
      }
    }
    return alternatives.size() == 1 ? found : confirmed_by_readers(pairing, alternatives);
  }
  return std::nullopt;
}

/// The places that a file may have: where it fits closely, or else wherever it has the size.
std::vector<Hypothesis> places_for(Pairing& pairing, const DumpWalk& walk, size_t file,
                                   const std::map<size_t, Expected>& places) {
  std::vector<Hypothesis> close;
  std::vector<Hypothesis> sized;
  for (const auto& [step, expected] : places) {
    const std::optional<Match> match = pairing.search.match(file, expected);
    if (!match || !pairing.search.is_usual(match->reading)) continue;
    (match->fit.is_tight() ? close : sized)
        .push_back({step, pairing.search.assume(file, match->reading, expected).value()});
  }
  // If the names are the model's, a file with another name is a tensor that the vendor added.
  return !close.empty() || walk.names().are_true() || walk.best_fit(file) ? close : sized;
}

/// The first place for which just one file is left, and that file for no other.
std::optional<Hypothesis> first_by_elimination(Pairing& pairing, const DumpWalk& walk,
                                               const std::vector<Expected>& reference_run) {
  std::vector<size_t> open = steps_lacking_files(pairing);
  std::erase_if(open, [&](size_t step) { return reference_run[step].values.empty(); });
  // If many steps lack files, a spare file is probably none of theirs.
  const std::vector<size_t> files = spare_files(pairing);
  const auto paired =
      std::ranges::count_if(pairing.pairs, [](const auto& pair) { return pair.has_value(); });
  if (files.empty() || paired + 3 * std::ssize(files) < 3 * std::ssize(open)) return {};
  std::map<size_t, Expected> places;
  const std::vector<Expected> predicted = pairing.predict(pairing.walk_to(open), open);
  for (size_t i = 0; i < open.size(); ++i)
    places[open[i]] = predicted[i].values.empty() ? reference_run[open[i]] : predicted[i];

  std::vector<std::vector<Hypothesis>> options;
  std::map<size_t, size_t> files_at;
  for (const size_t file : files) {
    std::vector<Hypothesis> its = places_for(pairing, walk, file, places);
    // A Reshape's file is a copy of its operand's, and does not make the place ambiguous.
    const auto is_copy = [&](const std::vector<Hypothesis>& other) {
      return std::ranges::equal(its, other, [](const Hypothesis& a, const Hypothesis& b) {
        return a.step == b.step && a.match.fit.evidence == b.match.fit.evidence &&
               a.match.correlation == b.match.correlation;
      });
    };
    if (std::ranges::any_of(options, is_copy)) continue;
    for (const Hypothesis& option : its) ++files_at[option.step];
    options.push_back(std::move(its));
  }
  std::erase_if(options, [&](const auto& its) {
    return its.size() != 1 || files_at[its[0].step] > 1 ||
           is_guesswork(pairing, its[0].step, its[0].match);
  });
  if (options.empty()) return std::nullopt;
  return std::ranges::min(options, {}, [](const auto& its) { return its[0].step; })[0];
}

}  // namespace

std::vector<size_t> steps_lacking_files(const Pairing& pairing) {
  const FusionPattern pattern(pairing);
  std::vector<size_t> steps;
  for (size_t step = 0; step < pairing.pairs.size(); ++step) {
    if (!pairing.pairs[step] && pattern.should_have_file(step)) steps.push_back(step);
  }
  return steps;
}

void pair_by_place(Pairing& pairing, DumpWalk& walk, const std::vector<Expected>& reference_run) {
  const auto adopt = [&](Hypothesis found, StepPair::Basis basis) {
    StepPair pair{std::move(found.match), basis};
    if (basis == StepPair::Basis::elimination && follows_gains(pairing, found.step)) {
      const Tensor values = pairing.walk_to({found.step}).finish(rounded_weights(pairing.rounding));
      pair = with_gains(pairing, found.step, pair, values).value_or(pair);
    }
    pairing.pair(found.step, std::move(pair));
    walk.run(found.step + 1);
  };
  for (size_t repairs = 0; repairs < kMostRepairs; ++repairs) {
    std::optional<Hypothesis> confirmed =
        first_confirmed(pairing, unrecognized_files(pairing, walk), reference_run);
    if (!confirmed) break;
    adopt(std::move(*confirmed), StepPair::Basis::readers);
  }
  for (size_t repairs = 0; repairs < 2 * kMostRepairs; ++repairs) {
    std::optional<Hypothesis> left = first_by_elimination(pairing, walk, reference_run);
    if (!left) break;
    adopt(std::move(*left), StepPair::Basis::elimination);
  }
}

}  // namespace quantscope::dumps
