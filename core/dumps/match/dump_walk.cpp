// For each step in graph order: compute it from the device's values of its operands, rank the
// unpaired files by how well they fit, refit the operands if the best fits loosely, and pair it
// unless a later step fits it better.
//
// The pairing must have its inputs, shapes and channel axes.

#include "core/dumps/match/dump_walk.h"

#include <cmath>
#include <numeric>

#include "core/dumps/match/operand_refit.h"
#include "core/dumps/match/rescaled_files.h"
#include "core/dumps/match/thresholds.h"

namespace quantscope::dumps {
namespace {

using Kind = NameClaim::Kind;
using Basis = StepPair::Basis;

}  // namespace

DumpWalk::DumpWalk(Pairing& pairing, const std::vector<Expected>& reference_run, Progress& progress)
    : pairing_(pairing),
      model_(pairing.model),
      reference_run_(reference_run),
      progress_(progress),
      names_(pairing, reference_run),
      best_fits_(pairing.claims.size()) {}

void DumpWalk::run(size_t first_step) {
  for (size_t step = first_step; step < model_.size(); ++step) {
    const std::optional<StepPair>& pair = pairing_.pairs[step];
    if (pair && !model_[step].is_input() && pair->basis != Basis::readers) pairing_.unpair(step);
  }
  names_.reset();
  for (std::optional<BestFit>& best_fit : best_fits_) {
    if (best_fit && best_fit->step >= first_step) best_fit.reset();
  }
  walk_.reset();
  for (step_ = first_step; step_ < model_.size(); ++step_) {
    progress_.report("Pairing files with layers", step_, model_.size());
    if (!walk_) catch_up();
    visit();
    walk_->advance(pairing_.pairs[step_] ? pairing_.device_values(step_) : values_);
  }
}

void DumpWalk::catch_up() {
  std::vector<size_t> rest(model_.size() - step_);
  std::iota(rest.begin(), rest.end(), step_);
  walk_.emplace(pairing_.walk_to(rest));
  while (walk_->step() < step_) walk_->advance(walk_->attempt(rounded_weights(pairing_.rounding)));
}

void DumpWalk::visit() {
  std::vector<Match> ranked;
  for (int round = 0;; ++round) {
    values_ = walk_->attempt(rounded_weights(pairing_.rounding));
    expected_ = {model_[step_], values_};
    lookahead_.emplace(pairing_, reference_run_, names_, *walk_, values_);
    ranked = options();
    const Match* loose = round < kMostRefits ? worth_refitting(ranked) : nullptr;
    if (!loose || !refit_operands(pairing_, step_, *loose)) break;
    catch_up();
  }
  if (!pairing_.pairs[step_]) {
    std::optional<StepPair> made = choose(ranked);
    if (!made) made = by_name_alone();
    const std::optional<StepPair> rescaled =
        made ? with_gains(pairing_, step_, *made, values_) : by_gains(ranked);
    if (rescaled) {
      pairing_.pair(step_, *rescaled);
    } else if (made) {
      adopt(std::move(*made));
    }
  }
  for (const Match& match : ranked) {
    std::optional<BestFit>& best = best_fits_[match.file];
    if (match.is_convincing() && (!best || match.fit.is_clearly_better_than(best->fit))) {
      best = {step_, match.fit, match.correlation};
    }
  }
}

std::optional<StepPair> DumpWalk::by_gains(const std::vector<Match>& ranked) {
  if (model_[step_].tail != step_) return std::nullopt;
  for (const Match& match :
       std::span(ranked).first(std::min(ranked.size(), kMostFilesToTryGains))) {
    if (match.correlation < kCorrelationToTryGains || match.fit.is_tight()) continue;
    std::optional<StepPair> rescaled = with_gains(pairing_, step_, {match}, values_);
    if (!rescaled || rescaled->match.fit.far > kUnexplainedWithGains) continue;
    const auto gains = static_cast<double>(rescaled->gains.value().factors.values().size());
    if (rescaled->match.evidence() > kEvidenceToPairByGains + kEvidenceCostOfGain * gains &&
        !lookahead_->check(match).better_step)
      return rescaled;
  }
  return std::nullopt;
}

void DumpWalk::adopt(StepPair made) {
  if (correct_drift(pairing_, step_, made.match)) catch_up();
  // The device's next layer reads the codes with the stated scale, whichever scale they fit.
  const ScaleSource stated = made.match.contradicted_source;
  if (stated == ScaleSource::vendor ||
      (stated == ScaleSource::model && pairing_.search.keeps_model_scales())) {
    made.match.swap_encodings();
  }
  pairing_.pair(step_, std::move(made));
}

auto DumpWalk::rank_key(const Match& match, double most_explained) const {
  const Fit& fit = match.fit;
  const bool is_good =
      (match.is_convincing() && fit.explained > most_explained - kExplainedMargin) ||
      (is_named(match.file) && fit.is_tight());
  const bool is_stated = match.reading.encoding && match.scale_source != ScaleSource::fitted;
  const bool is_exact =
      fit.is_tight() && match.overshoot < 2 * kRoundingUnits && values_.size() > kMostForChanceFit;
  return std::tuple(is_good, is_good ? 0 : fit.explained,
                    pairing_.dumped(match.file).role != DumpRole::operand, is_named(match.file),
                    // If a tensor is dumped before and after its quantizer, prefer what its readers
                    // got.
                    match.is_quantized, match.scale_source != ScaleSource::fitted,
                    is_stated ? -fit.misfit : 0, is_exact,
                    pairing_.search.format_count(match.reading),
                    // What was computed from a tensor resembles it less than its own file does.
                    -std::log(1 + 1e-9 - match.correlation) - fit.misfit / 2);
}

std::vector<Match> DumpWalk::options() {
  std::vector<Match> matches;
  for (const size_t file : names_.files_of(step_)) {
    if (pairing_.given[file]) {
      return {
          pairing_.as_mapped(file, expected_.values.empty() ? reference_run_[step_] : expected_)};
    }
    if (auto match = pairing_.search.match(file, expected_)) matches.push_back(std::move(*match));
  }
  const auto settles = [&](const Match& match) {
    return match.fit.is_tight() && names_.is_trusted(match.file) &&
           pairing_.claims[match.file].kind != Kind::operand;
  };
  if (std::ranges::none_of(matches, settles)) {
    std::vector<size_t> others = pairing_.free_files();
    std::erase_if(others, [&](size_t file) { return is_named(file); });
    for (Match& match : pairing_.search.likely(others, expected_)) {
      if (is_available(match)) matches.push_back(std::move(match));
    }
  }
  double most = 0;
  for (const Match& match : matches) {
    if (match.is_convincing()) most = std::max(most, match.fit.explained);
  }
  std::ranges::stable_sort(matches, std::greater(),
                           [&](const Match& match) { return rank_key(match, most); });
  return matches;
}

bool DumpWalk::is_available(const Match& match) {
  const std::optional<BestFit>& earlier = best_fits_[match.file];
  const bool is_copy = earlier && pairing_.pairs[earlier->step] &&
                       earlier->fit.is_clearly_better_than(match.fit) &&
                       earlier->correlation > match.correlation;
  if (is_copy && !match.fit.is_tight()) return false;
  const std::optional<size_t> named = names_.step_of(match.file);
  if (!named || !names_.is_trusted(match.file)) return true;
  if (*named < step_) return !earlier || match.fit.is_clearly_better_than(earlier->fit);
  const std::optional<Match> there = pairing_.search.match(match.file, reference_run_[*named]);
  return !there || (match.fit.is_tight() && !there->is_convincing());
}

const Match* DumpWalk::worth_refitting(const std::vector<Match>& ranked) {
  if (ranked.empty() || model_[step_].is_input()) return nullptr;
  const Match& best = ranked[0];
  if (best.fit.is_tight()) {
    const bool can_show_rounding = pairing_.rounding == WeightRounding::none && best.is_quantized &&
                                   best.fit.misfit > kEarlyRefitFactor * kMisfitOfRounding;
    return can_show_rounding && ++early_refits_ <= kMostEarlyRefits ? &best : nullptr;
  }
  if (!best.is_convincing() && best.correlation < kCorrelationToRefit) return nullptr;
  if (pairing_.given[best.file]) return &best;
  const LookaheadResult result = lookahead_->check(best);
  return result.better_step || (result.step_without_file && !is_named(best.file)) ? nullptr : &best;
}

std::optional<StepPair> DumpWalk::choose(const std::vector<Match>& ranked) {
  if (!ranked.empty() && pairing_.given[ranked[0].file]) return {{ranked[0], Basis::map}};
  const auto pair_of = [&](const Match& match) {
    return StepPair{match, is_named(match.file) ? Basis::name : Basis::values};
  };
  for (const Match& match : ranked) {
    const bool has_name = is_named(match.file) && names_.is_trusted(match.file);
    if (!match.is_convincing() && !(has_name && match.fit.is_tight())) continue;
    if (match.fit.explained <
            std::min(kExplainedWithoutName, ranked[0].fit.explained - kExplainedGapWithoutName) &&
        !has_name)
      continue;
    const bool is_exact = has_name && pairing_.claims[match.file].kind == Kind::tensor;
    if (is_exact && match.fit.is_tight()) return pair_of(match);

    const LookaheadResult result = lookahead_->check(match);
    const std::optional<size_t> later_step = result.better_step ? result.better_step
                                             : is_exact         ? std::nullopt
                                                                : result.step_without_file;
    if (!later_step)
      return is_ambiguous(match, ranked) ? std::nullopt : std::optional(pair_of(match));
    if (is_named(match.file)) names_.pass_on(match.file, *later_step);
  }
  return std::nullopt;
}

// Two files that both fit closely hold the same values, and either will do.
bool DumpWalk::is_ambiguous(const Match& best, const std::vector<Match>& ranked) {
  if (is_named(best.file) || best.fit.is_tight()) return false;
  for (const Match& other : ranked) {
    if (&other == &best || !other.is_convincing()) continue;
    const double gap = std::abs(best.evidence() - other.evidence());
    const bool is_copy = gap == 0 && best.correlation == other.correlation;
    if (is_copy || gap > kDecisiveEvidence || lookahead_->check(other).better_step) continue;
    best_fits_[best.file] = {step_, best.fit, best.correlation, other.file};
    best_fits_[other.file] = {step_, other.fit, other.correlation, best.file};
    return true;
  }
  return false;
}

std::optional<StepPair> DumpWalk::by_name_alone() {
  std::vector<size_t> files = names_.files_of(step_);
  std::ranges::stable_sort(files, std::greater(),
                           [&](size_t file) { return pairing_.claims[file].kind; });
  for (const size_t file : files) {
    if (!names_.is_trusted(file) || best_fits_[file]) continue;
    const Step& step = model_[step_];
    if (pairing_.claims[file].kind != Kind::tensor && step.tail != step_ &&
        names_.files_of(step.tail).empty()) {
      names_.pass_on(file, step.tail);
      continue;
    }
    const std::optional<Match> found = pairing_.search.match(file, expected_);
    if (!found) continue;
    const auto fits_instead = [&](const Expected& other) {
      if (other.step == &step || element_count(other.shape) != values_.size()) return false;
      const std::optional<Match> there = pairing_.search.match(file, other);
      return there && there->is_convincing() &&
             there->fit.explained > found->fit.explained + kExplainedToOverruleName;
    };
    if (std::ranges::any_of(reference_run_, fits_instead)) continue;
    return {{pairing_.search.assume(file, found->reading, expected_).value(), Basis::name}};
  }
  return std::nullopt;
}

}  // namespace quantscope::dumps
