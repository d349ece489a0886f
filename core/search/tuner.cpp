#include "core/search/tuner.h"

#include <cmath>
#include <format>
#include <tuple>

#include "core/align/input_bridge.h"
#include "core/analysis/judging/verdict.h"
#include "core/base/error.h"
#include "core/encodings/writing/write.h"
#include "core/search/cost.h"
#include "core/search/upgrades.h"

namespace quantscope::search {

namespace {

using enum quantize::EditKind;

/// A margin above the goal may cost up to this share of the multiply-adds.
constexpr double kAffordableShare = 0.15;

bool is_same(const EncodedModel& a, const EncodedModel& b) {
  return a.encodings.tensors == b.encodings.tensors && a.encodings.nodes == b.encodings.nodes &&
         a.model.graph.constants == b.model.graph.constants &&
         std::ranges::equal(a.model.graph.nodes, b.model.graph.nodes, {}, &Node::op_type,
                            &Node::op_type);
}

/// One figure can look good while an output is lost.
bool is_broken(const Score& score) { return measured_status(score.analysis) == Status::broken; }

}  // namespace

Tuner::Tuner(Terms terms, SearchContext& search, const Evaluator& evaluator,
             const SampleSet& samples, const Host& host)
    : terms_(std::move(terms)),
      search_(search),
      evaluator_(evaluator),
      samples_(search.with_model_inputs(samples)),
      timed_inputs_(search.inputs_of_part(evaluator.samples()).load(0).inputs),
      host_(host) {
  const std::string summary =
      terms_.fixed.empty() ? "the model to start from" : describe(terms_.fixed, search.models());
  keep(record("start", summary, {search.builder().build(terms_.fixed), terms_.fixed}));
}

double Tuner::expected_shortfall(double sqnr_db) const {
  constexpr double kAlikeDb = 6;
  const bool is_drop = terms_.goal.figure() == "accuracy_drop";
  double shortfalls = 0;
  double amplitudes = 0;
  for (const Attempt& each : curve_) {
    if (!each.figure || std::abs(each.sqnr_db - sqnr_db) > kAlikeDb) continue;
    shortfalls += is_drop ? *each.figure : 1 - *each.figure;
    amplitudes += std::pow(10, (sqnr_db - each.sqnr_db) / 20);
  }
  return shortfalls / amplitudes;
}

Tuner::Standing Tuner::standing_of(const Score& score) const {
  const Gate& goal = terms_.goal;
  const std::optional<double> value = goal.value_in(score.analysis);
  if (!value || !goal.holds_for(*value) || is_broken(score)) return Standing::missed;
  // The margin is 1 dB, or half of the answers that the goal allows to differ.
  double stricter = 1 - 2 * expected_shortfall(score.sqnr_db);
  if (goal.figure() == "sqnr_db") stricter = *value - 1;
  if (goal.figure().ends_with("cosine") || goal.figure() == "perplexity_ratio")
    stricter = 1 - (1 - *value) * 1.25;
  if (goal.figure() == "kl" || goal.figure() == "wer") stricter = *value * 1.25;
  if (goal.figure() == "accuracy_drop") stricter = 2 * expected_shortfall(score.sqnr_db);
  return goal.holds_for(stricter) ? Standing::met_with_room : Standing::met;
}

TunedModel Tuner::record(std::string step, std::string summary, TunedModel tried) {
  tried.score = evaluator_.score(tried.model);
  const auto inputs_for = [&](const Model& model) {
    return align::InputBridge(search_.deployment().reference, model).for_candidate(timed_inputs_);
  };
  const Model written = write_encodings(tried.model.model, tried.model.encodings);
  Cost cost = search_.cost_of(tried.model, timed_inputs_);
  cost.latency_ms = latency_ms(written, inputs_for(written), host_.runtime);
  tried.attempt = curve_.size();
  curve_.push_back({std::move(step), std::move(summary), tried.score.sqnr_db,
                    terms_.goal.value_in(tried.score.analysis), cost});
  if (terms_.on_attempt) terms_.on_attempt(curve_.back(), tried);
  return tried;
}

std::optional<TunedModel> Tuner::attempt(const std::string& step, const quantize::QuantPlan& added,
                                         const quantize::QuantPlan& base) {
  const std::string summary = describe(added, search_.models());
  host_.progress.report("Trying to " + summary, 0, 0);
  try {
    EncodedModel model = search_.builder().build(base + added);
    if (is_same(model, best_.model)) return std::nullopt;
    return record(step, summary, {std::move(model), base + added});
  } catch (const InputError&) {
    return std::nullopt;  // the runtime or the opset converter takes no such model
  }
}

void Tuner::keep(TunedModel tried) {
  curve_[tried.attempt].kept = true;
  best_ = std::move(tried);
}

void Tuner::keep_if_more_accurate(const TunedModel& tried) {
  const auto rank = [&](const Score& score) {
    const double sign = terms_.goal.is_of_a_loss() ? -1 : 1;
    const std::optional<double> value = terms_.goal.value_in(score.analysis);
    return std::tuple(!is_broken(score), value ? sign * *value : -INFINITY, score.sqnr_db);
  };
  if (rank(tried.score) > rank(best_.score)) keep(tried);
}

void Tuner::try_free(const std::string& step, const quantize::QuantPlan& added) {
  if (standing_of(best_.score) == Standing::met_with_room) return;
  std::optional<TunedModel> tried = attempt(step, added, best_.plan);
  if (!tried || (is_done() && standing_of(tried->score) == Standing::missed)) return;
  // Below 3 dB, a change in SQNR is noise, so keep the step without judging it.
  const bool is_all_noise = std::max(tried->score.sqnr_db, best_.score.sqnr_db) < kBrokenSqnrDb &&
                            tried->score.sqnr_db > -kMaxSqnrDb;
  const bool meets_it_first = !is_done() && standing_of(tried->score) != Standing::missed;
  if (is_all_noise || meets_it_first || tried->score.sqnr_db > best_.score.sqnr_db)
    keep(std::move(*tried));
}

bool Tuner::weights_matter() {
  constexpr double kNegligibleBelowDb = 12;
  EncodedModel model = search_.builder().draft(best_.plan).encoded;
  round_constants(model);
  return evaluator_.score(model.model).sqnr_db <
         std::max(best_.score.sqnr_db, 0.0) + kNegligibleBelowDb;
}

size_t Tuner::upgrade(const std::string& step, std::span<const quantize::QuantPlan> levels,
                      const quantize::QuantPlan& base) {
  const auto share_of = [&](const TunedModel& tried) {
    return curve_[tried.attempt].cost.wide_share;
  };
  const auto keep_unless_costlier = [&](const TunedModel& tried) {
    if (!is_done() || share_of(tried) <= share_of(best_)) keep(tried);
  };
  const std::optional<TunedModel> most =
      levels.empty() ? std::nullopt : attempt(step, levels.back(), base);
  if (!most || standing_of(most->score) == Standing::missed) {
    if (most && !is_done()) keep_if_more_accurate(*most);
    return levels.size();
  }
  keep_unless_costlier(*most);
  size_t high = levels.size() - 1;
  for (size_t low = 0; low < high;) {
    const size_t middle = (low + high) / 2;
    const std::optional<TunedModel> tried = attempt(step, levels[middle], base);
    const Standing standing = tried ? standing_of(tried->score) : Standing::missed;
    if (tried && standing >= (share_of(*tried) > kAffordableShare ? Standing::met
                                                                  : Standing::met_with_room)) {
      high = middle;
      keep_unless_costlier(*tried);
    } else {
      low = middle + 1;
    }
  }
  return high + 1;
}

void Tuner::raise_precision(bool is_rounded) {
  const UpgradeLimits limits{terms_.most_wide_share, has_a_lost_slice(best_.score.analysis)};
  const auto plan = [&](quantize::EditKind kind, const quantize::QuantPlan& base) {
    return search_.allows(kind) ? plan_upgrades(kind, base, limits, search_, samples_, host_)
                                : std::vector<quantize::QuantPlan>();
  };
  for (const auto& [step, kind] :
       {std::pair("accuracy level", float_inputs), {"8-bit weights", eight_bits}}) {
    const quantize::QuantPlan before = best_.plan;
    upgrade(step, plan(kind, before), before);
    if (is_done()) return;
  }
  quantize::QuantPlan base = best_.plan;
  std::vector<quantize::QuantPlan> widenings = plan(wide, base);
  widenings.resize(upgrade("16 bits", widenings, base));
  // With the activations' noise gone, that of the weights shows.
  const bool is_free =
      is_done() && curve_[best_.attempt].cost.wide_share <= curve_[0].cost.wide_share;
  if (!is_rounded && !is_free) {
    base.insert({rounding});
    upgrade("rounding",
            widenings.empty() ? std::vector<quantize::QuantPlan>{{{rounding}}} : widenings, base);
  }
  if (is_done() || !terms_.allowed.float_layers) return;

  const quantize::QuantPlan widest = widenings.empty() ? base : base + widenings.back();
  upgrade("float", plan(to_float, widest), widest);
  if (!is_done()) return;
  // The layers in float may leave room for fewer in 16 bits.
  std::ranges::copy_if(best_.plan, std::inserter(base, base.end()),
                       [](quantize::PlanEdit each) { return each.kind == to_float; });
  upgrade("16 bits", widenings, base);
}

void Tuner::quantize_anew(const std::string& step, quantize::Format format) {
  if (is_done()) return;
  try {
    const TunedModel tried = record(step, "quantize the float model anew, as a " + step + " model",
                                    {terms_.quantize_anew(format), {}, format});
    if (curve_.back().cost.wide_share <= terms_.most_wide_share) keep_if_more_accurate(tried);
  } catch (const InputError&) {
    return;  // the model has no such form
  }
}

void Tuner::run() {
  try_free("ranges", {{activation}, {ranges}, {weights}});
  if (search_.allows(smoothing)) try_free("smoothing", {{smoothing}});
  try_free("equalization", {{equalization}});
  if (search_.allows(gate_factors)) try_free("gate equalization", {{gate_factors}});
  try_free("bias correction", {{biases}});
  // It takes longest, and so waits if the activations' noise would hide its gain.
  const bool rounds_now = standing_of(best_.score) != Standing::met_with_room &&
                          (is_done() || terms_.most_wide_share == 0 || weights_matter());
  if (rounds_now) try_free("rounding", {{rounding}});
  if (!is_done() && terms_.most_wide_share > 0) raise_precision(rounds_now);
  if (terms_.allowed.dynamic) quantize_anew("dynamic", quantize::Format::dynamic);
  if (terms_.allowed.float16) quantize_anew("float16", quantize::Format::float16);
}

std::vector<Attempt> Tuner::curve() const {
  std::vector<Attempt> curve = curve_;
  curve[best_.attempt].chosen = true;
  return curve;
}

}  // namespace quantscope::search
