#include "core/dumps/match/lookahead.h"

#include "core/dumps/match/thresholds.h"
#include "core/graph/operators.h"

namespace quantscope::dumps {
namespace {

bool as_good(const Match& a, const Match& b) {
  return a.fit.far <= kAsGoodUnexplainedFactor * b.fit.far + kAsGoodUnexplainedMargin &&
         a.overshoot <= kAsGoodOvershootFactor * b.overshoot + 2 * kRoundingUnits &&
         (a.fit.is_tight() || !b.fit.is_clearly_better_than(a.fit));
}

/// With an operand's zero point off by one, only the correlation shows which step a file is of.
bool is_closer(const Match& a, const Match& b) {
  return a.correlation > b.correlation &&
         a.fit.explained > b.fit.explained - kCloserExplainedMargin;
}

}  // namespace

Lookahead::Lookahead(Pairing& pairing, const std::vector<Expected>& reference_run,
                     const NamedFiles& names, Walk& walk, Tensor values)
    : pairing_(pairing),
      model_(pairing.model),
      reference_run_(reference_run),
      names_(names),
      walk_(walk),
      step_(walk.step()),
      values_(std::move(values)) {}

std::vector<Expected> Lookahead::predict(const std::vector<size_t>& later, const Tensor& values) {
  const Walk::Known behind{[&](size_t step) { return step <= step_; },
                           [&](size_t step) { return step == step_ ? values : walk_.value(step); }};
  return pairing_.predict({model_, pairing_.inputs, later, behind}, later);
}

void Lookahead::look_ahead(std::vector<size_t> later) {
  std::erase_if(later, [&](size_t step) { return ahead_.contains(step); });
  std::vector<Expected> predicted = predict(later, values_);
  for (size_t i = 0; i < later.size(); ++i) ahead_.emplace(later[i], std::move(predicted[i]));
}

bool Lookahead::may_share(size_t later, const Match& match) const {
  if (element_count(reference_run_[later].shape) != values_.size() || model_[later].is_input())
    return false;
  if (!match.fit.is_tight() || model_[later].head == model_[step_].head) return true;
  const std::vector<float>& here = reference_run_[step_].values;
  return later <= step_ + kLookaheadSteps && here.size() == reference_run_[later].values.size() &&
         concordance(here, reference_run_[later].values).untied >= kConcordanceToShareFile;
}

bool Lookahead::needs_file(size_t later, const Match& match, std::set<size_t>& taken) {
  if (names_.step_of(match.file) == later) return true;
  const Step& step = model_[step_];
  const Step& other = model_[later];
  // With a free scale, a later multiple of a Relu's result can pass for the Relu's own file.
  if (other.head == step.head && clamps(other.op_type()) && !names_.step_of(match.file) &&
      match.scale_source == ScaleSource::fitted && match.overshoot < 2 * kRoundingUnits &&
      match.reading.encoding.value().zero_points[0] ==
          lowest_of(match.reading.encoding.value().type)) {
    return true;
  }
  const bool only_moves = moves_elements(other.op_type()) || other.rearranges();
  const bool is_stored = other.tail == later && (other.encoding || !step.encoding);
  const auto is_trusted = [&](size_t file) { return names_.is_trusted(file); };
  if (step.is_input() || only_moves || !is_stored ||
      std::ranges::any_of(names_.files_of(later), is_trusted)) {
    return false;
  }

  // Its own file, if it has one, follows closely from this one.
  const Tensor values = read_as(pairing_.dumped(match.file), match.reading).values;
  std::vector<size_t> others = pairing_.free_files();
  std::erase_if(others, [&](size_t file) { return taken.contains(file); });
  std::vector<Match> matches = pairing_.search.likely(others, predict({later}, values)[0]);
  std::erase_if(matches, [](const Match& each) {
    return each.fit.explained < kExplainedShareOfOwnFile ||
           (each.fit.close < kCloseShareOfOwnFile && each.correlation < kCorrelationOfOwnFile);
  });
  if (matches.empty()) return true;
  taken.insert(
      std::ranges::max(matches, {}, [](const Match& each) { return each.fit.close; }).file);
  return false;
}

LookaheadResult Lookahead::check(const Match& match) {
  std::vector<size_t> near;
  std::vector<size_t> far;
  for (size_t later = step_ + 1; later < model_.size(); ++later) {
    if (may_share(later, match)) (later <= step_ + kLookaheadSteps ? near : far).push_back(later);
  }
  look_ahead(near);

  LookaheadResult result;
  Match best = match;
  std::set<size_t> taken = {match.file};
  for (const size_t later : near) {
    const std::optional<Match> there = pairing_.search.match(match.file, ahead_.at(later));
    if (!there || (!as_good(*there, match) && !is_closer(*there, match))) continue;
    if (as_good(*there, best) && !as_good(best, *there) && there->is_convincing()) {
      best = *there;
      result.better_step = later;
    }
    if (!result.step_without_file && needs_file(later, match, taken))
      result.step_without_file = later;
  }
  for (size_t i = 0; i < far.size() && !result.better_step; ++i) {
    const std::optional<Match> there = pairing_.search.match(match.file, reference_run_[far[i]]);
    if (there && there->is_convincing() && there->fit.is_clearly_better_than(match.fit))
      result.better_step = far[i];
  }
  return result;
}

}  // namespace quantscope::dumps
