#include "core/dumps/match/dump_walk.h"

#include <cmath>
#include <numeric>

#include "core/dumps/match/operand_refit.h"
#include "core/dumps/match/rescaled_files.h"

namespace quantscope::dumps {
namespace {

using Kind = NameClaim::Kind;
using Ground = StepPair::Ground;

constexpr int kMostReconsiderations = 3;
constexpr int kMostEarlyDoubts = 8;

/// Of no more, a coarse relative may fit closely by chance.
constexpr size_t kFewElements = 1024;
/// Files whose explained shares are this close may be in either order.
constexpr double kSameLeague = 0.3;

}  // namespace

DumpWalk::DumpWalk(Pairing& pairing, const std::vector<Expected>& survey, Progress& progress)
    : pairing_(pairing),
      model_(pairing.model),
      survey_(survey),
      progress_(progress),
      names_(pairing, survey),
      likeness_(pairing.claims.size()) {}

void DumpWalk::run(size_t first_step) {
  for (size_t step = first_step; step < model_.size(); ++step) {
    const std::optional<StepPair>& pair = pairing_.pairs[step];
    if (pair && !model_[step].is_input() && pair->ground != Ground::readers) pairing_.unpair(step);
  }
  names_.reset();
  for (std::optional<Likeness>& likeness : likeness_) {
    if (likeness && likeness->step >= first_step) likeness.reset();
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
    rivals_.emplace(pairing_, survey_, names_, *walk_, values_);
    ranked = options();
    const Match* doubtful = round < kMostReconsiderations ? worth_reconsidering(ranked) : nullptr;
    if (!doubtful || !reconsider(pairing_, step_, *doubtful)) break;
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
    std::optional<Likeness>& best = likeness_[match.file];
    if (match.convinces() && (!best || match.fit.is_clearly_better_than(best->fit))) {
      best = {step_, match.fit, match.correlation};
    }
  }
}

std::optional<StepPair> DumpWalk::by_gains(const std::vector<Match>& ranked) {
  constexpr double kLeastCorrelation = 0.4;
  constexpr double kAmpleEvidence = 100;
  constexpr size_t kMostTried = 3;
  if (model_[step_].tail != step_) return std::nullopt;
  for (const Match& match : std::span(ranked).first(std::min(ranked.size(), kMostTried))) {
    if (match.correlation < kLeastCorrelation || match.fit.is_tight()) continue;
    std::optional<StepPair> rescaled = with_gains(pairing_, step_, {match}, values_);
    if (!rescaled || rescaled->match.fit.far > 0.1) continue;
    // Each gain is one more free number, which fits one more element of any file.
    const auto gains = static_cast<double>(rescaled->gains.value().factors.values().size());
    if (rescaled->match.evidence() > kAmpleEvidence + 8 * gains && !rivals_->contest(match).winner)
      return rescaled;
  }
  return std::nullopt;
}

void DumpWalk::adopt(StepPair made) {
  if (correct_drift(pairing_, step_, made.match)) catch_up();
  // The device's next layer goes by the scale that it was told, whatever the codes fit.
  const ScaleSource told = made.match.contradicted_source;
  if (told == ScaleSource::vendor ||
      (told == ScaleSource::model && pairing_.search.keeps_model_scales())) {
    made.match.swap_encodings();
  }
  pairing_.pair(step_, std::move(made));
}

auto DumpWalk::merit(const Match& match, double most_explained) const {
  const Fit& fit = match.fit;
  const bool is_good = (match.convinces() && fit.explained > most_explained - kSameLeague) ||
                       (is_named(match.file) && fit.is_tight());
  const bool is_stated = match.reading.encoding && match.scale_source != ScaleSource::fitted;
  const bool is_exact =
      fit.is_tight() && match.overshoot < 2 * kRoundingUnits && values_.size() > kFewElements;
  return std::tuple(is_good, is_good ? 0 : fit.explained,
                    pairing_.dumped(match.file).role != DumpRole::operand, is_named(match.file),
                    // Of a tensor from before and after its quantizer, the readers got the latter.
                    match.is_quantized, match.scale_source != ScaleSource::fitted,
                    is_stated ? -fit.misfit : 0, is_exact, pairing_.search.habit(match.reading),
                    // What was computed from a tensor resembles it less than its own file does.
                    -std::log(1 + 1e-9 - match.correlation) - fit.misfit / 2);
}

std::vector<Match> DumpWalk::options() {
  std::vector<Match> matches;
  for (const size_t file : names_.files_of(step_)) {
    if (pairing_.given[file]) {
      return {pairing_.as_mapped(file, expected_.values.empty() ? survey_[step_] : expected_)};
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
    if (match.convinces()) most = std::max(most, match.fit.explained);
  }
  std::ranges::stable_sort(matches, std::greater(),
                           [&](const Match& match) { return merit(match, most); });
  return matches;
}

bool DumpWalk::is_available(const Match& match) {
  const std::optional<Likeness>& earlier = likeness_[match.file];
  const bool is_copy = earlier && pairing_.pairs[earlier->step] &&
                       earlier->fit.is_clearly_better_than(match.fit) &&
                       earlier->correlation > match.correlation;
  if (is_copy && !match.fit.is_tight()) return false;
  const std::optional<size_t> named = names_.step_of(match.file);
  if (!named || !names_.is_trusted(match.file)) return true;
  if (*named < step_) return !earlier || match.fit.is_clearly_better_than(earlier->fit);
  const std::optional<Match> there = pairing_.search.match(match.file, survey_[*named]);
  return !there || (match.fit.is_tight() && !there->convinces());
}

const Match* DumpWalk::worth_reconsidering(const std::vector<Match>& ranked) {
  constexpr double kLeastCorrelation = 0.5;
  if (ranked.empty() || model_[step_].is_input()) return nullptr;
  const Match& best = ranked[0];
  // Where few elements have to tell twins apart, it pays to know the weights' rounding by then.
  if (best.fit.is_tight()) {
    const bool may_tell = pairing_.rounding == WeightRounding::none && best.is_quantized &&
                          best.fit.misfit > 1.2 * kMisfitOfRounding;
    return may_tell && ++early_doubts_ <= kMostEarlyDoubts ? &best : nullptr;
  }
  if (!best.convinces() && best.correlation < kLeastCorrelation) return nullptr;
  if (pairing_.given[best.file]) return &best;
  const Contest result = rivals_->contest(best);
  return result.winner || (result.unserved && !is_named(best.file)) ? nullptr : &best;
}

std::optional<StepPair> DumpWalk::choose(const std::vector<Match>& ranked) {
  if (!ranked.empty() && pairing_.given[ranked[0].file]) return {{ranked[0], Ground::map}};
  const auto pair_of = [&](const Match& match) {
    return StepPair{match, is_named(match.file) ? Ground::name : Ground::values};
  };
  for (const Match& match : ranked) {
    const bool has_name = is_named(match.file) && names_.is_trusted(match.file);
    if (!match.convinces() && !(has_name && match.fit.is_tight())) continue;
    if (match.fit.explained < std::min(0.75, ranked[0].fit.explained - 0.1) && !has_name) continue;
    const bool is_exact = has_name && pairing_.claims[match.file].kind == Kind::tensor;
    if (is_exact && match.fit.is_tight()) return pair_of(match);

    const Contest result = rivals_->contest(match);
    const std::optional<size_t> heir = result.winner ? result.winner
                                       : is_exact    ? std::nullopt
                                                     : result.unserved;
    if (!heir) return is_ambiguous(match, ranked) ? std::nullopt : std::optional(pair_of(match));
    if (is_named(match.file)) names_.pass_on(match.file, *heir);
  }
  return std::nullopt;
}

// Two files that both fit closely hold the same values, and either will do.
bool DumpWalk::is_ambiguous(const Match& best, const std::vector<Match>& ranked) {
  constexpr double kDecisiveEvidence = 6;
  if (is_named(best.file) || best.fit.is_tight()) return false;
  for (const Match& other : ranked) {
    if (&other == &best || !other.convinces()) continue;
    const double gap = std::abs(best.evidence() - other.evidence());
    const bool is_copy = gap == 0 && best.correlation == other.correlation;
    if (is_copy || gap > kDecisiveEvidence || rivals_->contest(other).winner) continue;
    likeness_[best.file] = {step_, best.fit, best.correlation, other.file};
    likeness_[other.file] = {step_, other.fit, other.correlation, best.file};
    return true;
  }
  return false;
}

std::optional<StepPair> DumpWalk::by_name_alone() {
  std::vector<size_t> files = names_.files_of(step_);
  std::ranges::stable_sort(files, std::greater(),
                           [&](size_t file) { return pairing_.claims[file].kind; });
  for (const size_t file : files) {
    if (!names_.is_trusted(file) || likeness_[file]) continue;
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
      return there && there->convinces() && there->fit.explained > found->fit.explained + 0.25;
    };
    if (std::ranges::any_of(survey_, fits_instead)) continue;
    return {{pairing_.search.assume(file, found->reading, expected_).value(), Ground::name}};
  }
  return std::nullopt;
}

}  // namespace quantscope::dumps
