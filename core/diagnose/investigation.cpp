#include "core/diagnose/investigation.h"

#include <cmath>
#include <format>
#include <numeric>

#include "core/align/input_bridge.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/ladder.h"
#include "core/diagnose/ranking.h"
#include "core/encodings/writing/write.h"
#include "core/search/cost.h"
#include "core/search/score.h"

namespace quantscope::diagnose {
namespace {

/// A smaller remedy is preferred if it recovers this share of what the best does.
constexpr double kNearlyAll = 0.75;
/// Once specific causes have recovered this much, the general ones have nothing to explain.
constexpr double kExplainedDb = 6;
/// Global remedies are slow to try, so the first of a cause's that recovers this much is taken.
constexpr double kEnoughOfAGlobalFix = 4;
/// Suspects with a smaller share of all impact could recover under 0.5 dB together.
constexpr double kWorthATrial = 0.1;
/// A suspect with a smaller share of the suspects' mean impact only lengthens the remedy.
constexpr double kNegligible = 0.005;
/// From this many layers on, a free remedy is easier to read if it names none.
constexpr size_t kMany = 8;
/// A global finding lists no more layers than this.
constexpr size_t kMostNamed = 10;

quantize::QuantPlan plan_of(const Fix& fix, std::span<const Suspect> suspects,
                            const quantize::EditablePair& models) {
  quantize::QuantPlan plan;
  for (const quantize::EditKind kind : fix.kinds) {
    if (fix.everywhere) plan.insert({kind});
    for (const Suspect& suspect : fix.everywhere ? suspects.first(0) : suspects) {
      // An input that is not quantized itself stands for its companions.
      const bool stands_in =
          !models.is_quantized(models.layers[suspect.layer]) && !suspect.companions.empty();
      if (!stands_in) plan.insert({kind, suspect.layer});
      if (stands_in || kind == quantize::EditKind::wide || kind == quantize::EditKind::to_float)
        plan.add(kind, suspect.companions);
    }
  }
  return plan;
}

bool widens_everything(const Fix& fix) {
  return fix.everywhere && std::ranges::count(fix.kinds, quantize::EditKind::wide) > 0;
}

bool rounds_everything(const Fix& fix) {
  return fix.everywhere && std::ranges::count(fix.kinds, quantize::EditKind::rounding) > 0;
}

/// Tuning all weights takes longer than all other trials together, and at best takes the weights'
/// own noise from what a smaller fix with this gain leaves.
bool could_halve_by_rounding(const std::vector<LadderStage>& ladder, double gain_db) {
  const std::optional<double> weights = sqnr_at(ladder, "weights");
  const std::optional<double> both = sqnr_at(ladder, "both");
  if (!weights || !both) return true;
  const auto share_left_by = [](double decibels) { return std::pow(10, -decibels / 10); };
  return share_left_by(std::max(gain_db, 0.0)) - share_left_by(*weights - *both) <= 0.5;
}

/// A hypothesis, narrowed down to the suspects that its remedy needs.
struct Candidate {
  const Cause* cause;
  Hypothesis hypothesis;
  quantize::QuantPlan remedy;
};

Finding finding_of(const Candidate& candidate, const quantize::EditablePair& models,
                   const Invocation& invocation) {
  const Hypothesis& hypothesis = candidate.hypothesis;
  const auto is_everywhere = [](const quantize::PlanEdit& each) {
    return each.layer == quantize::PlanEdit::kEverywhere;
  };
  Finding finding{.cause = std::string(candidate.cause->id),
                  .is_global = !hypothesis.global_evidence.empty() ||
                               std::ranges::any_of(candidate.remedy, is_everywhere),
                  .summary = hypothesis.global_evidence,
                  .remedy = remedy_for(candidate.remedy, candidate.cause->id, models, invocation)};
  for (const Suspect& suspect : hypothesis.suspects)
    finding.tensors.push_back(models.layers[suspect.layer].name);
  if (finding.summary.empty()) {
    const Suspect& first = hypothesis.suspects.front();
    const quantize::PairedLayer& layer = models.layers[first.layer];
    finding.summary = std::format("'{}' ({}): {}", layer.name, layer.op_type, first.evidence);
    if (const size_t others = finding.tensors.size() - 1; others > 0) {
      finding.summary += std::format(" The same problem is in {}.", counted(others, "more layer"));
    }
  } else if (finding.tensors.size() > kMostNamed) {
    finding.tensors.resize(kMostNamed);
  }
  if (!hypothesis.advice.empty()) finding.remedy.summary += " " + hypothesis.advice;
  return finding;
}

class Investigation {
 public:
  Investigation(const CauseContext& context, search::SearchContext& search,
                const search::Evaluator& screen, const search::Evaluator& proof,
                const Invocation& invocation)
      : context_(context),
        search_(search),
        screen_(screen),
        proof_(proof),
        invocation_(invocation),
        has_lost_slice_(search::has_a_lost_slice(*context.analysis)),
        screened_(search.score_as_given(screen)),
        given_(search.score_as_given(proof)) {}

  std::vector<Finding> run() && {
    std::vector<Candidate> last_resorts;
    std::optional<bool> has_specific_cause;
    for (const Cause& cause : kCauses) {
      if (cause.scope != Scope::specific && !has_specific_cause) {
        if (findings_.empty()) try_together(std::exchange(masked_, {}));
        has_specific_cause = is_explained();
      }
      if (has_specific_cause == true) break;
      if (cause.scope == Scope::alternative ? is_named(cause)
                                            : cause.scope == Scope::general && is_explained())
        continue;
      Candidate candidate{&cause, cause.suspect(context_)};
      narrow_by_impact(candidate.hypothesis);
      if (candidate.hypothesis.suspects.empty()) continue;
      // Widening every layer waits until widening the few that matter most has been tried.
      if (std::vector<Fix>& fixes = candidate.hypothesis.fixes;
          fixes.size() > 1 && widens_everything(fixes.back()) && context_.is_concentrated()) {
        last_resorts.emplace_back(candidate).hypothesis.fixes = {fixes.back()};
        fixes.pop_back();
      }
      follow(std::move(candidate));
    }
    for (Candidate& candidate : last_resorts) {
      if (!is_named(*candidate.cause) && !is_explained()) follow(std::move(candidate));
    }
    rank_by_gain_for_cost(findings_);
    return std::move(findings_);
  }

 private:
  bool is_explained() { return gain_of(accepted_) >= kExplainedDb; }
  bool is_named(const Cause& cause) const {
    return std::ranges::count(findings_, cause.id, &Finding::cause) > 0;
  }

  quantize::QuantPlan plan_for(const Fix& fix, std::span<const Suspect> suspects) const {
    return plan_of(fix, suspects, context_.models);
  }

  double impact_of(const Suspect& suspect) const {
    double impact = context_.impacts[suspect.layer];
    for (const size_t layer : suspect.companions)
      impact = std::max(impact, context_.impacts[layer]);
    return impact;
  }

  double impact_of(std::span<const Suspect> suspects) const {
    return std::accumulate(suspects.begin(), suspects.end(), 0.0,
                           [&](double sum, const Suspect& each) { return sum + impact_of(each); });
  }

  /// Leaves those that no earlier cause explains and that reach the outputs, the worst first.
  void narrow_by_impact(Hypothesis& hypothesis) const {
    std::vector<Suspect>& suspects = hypothesis.suspects;
    std::erase_if(suspects, [&](const Suspect& each) { return explained_.contains(each.layer); });
    std::erase_if(hypothesis.fixes, [&](const Fix& fix) {
      return !std::ranges::all_of(fix.kinds,
                                  [&](quantize::EditKind each) { return search_.allows(each); });
    });
    if (hypothesis.fixes.empty()) suspects.clear();
    if (!hypothesis.shows_in_impact || suspects.empty()) return;
    std::ranges::stable_sort(suspects, std::greater(),
                             [&](const Suspect& each) { return context_.impacts[each.layer]; });
    const double own = impact_of(suspects);
    std::erase_if(suspects, [&](const Suspect& each) {
      return !hypothesis.is_certain &&
             impact_of(each) < kNegligible * own / static_cast<double>(suspects.size());
    });
    const double all = std::accumulate(context_.impacts.begin(), context_.impacts.end(), 0.0);
    if (own < kWorthATrial * std::min(all, std::pow(10, -screened_.sqnr_db / 10))) suspects.clear();
  }

  /// On the samples of the screen.
  double gain_of(const quantize::QuantPlan& plan) {
    if (plan.empty()) return 0;
    const auto [entry, is_new] = gains_.try_emplace(plan, 0);
    try {
      if (is_new)
        entry->second = search::gain_of(screened_, screen_.score(search_.builder().build(plan)),
                                        has_lost_slice_);
    } catch (const InputError&) {
      entry->second = 0;  // the runtime or the opset converter takes no such model
    }
    return entry->second;
  }

  const Fix& smallest_fix(const Hypothesis& hypothesis) {
    std::vector<double> gains;
    for (const Fix& fix : hypothesis.fixes) {
      const bool is_in_vain = rounds_everything(fix) && !gains.empty() &&
                              !could_halve_by_rounding(context_.analysis->ladder, gains.back());
      gains.push_back(is_in_vain ? 0 : gain_of(plan_for(fix, hypothesis.suspects)));
      if (!hypothesis.global_evidence.empty() && gains.back() >= kEnoughOfAGlobalFix) break;
    }
    const double enough = kNearlyAll * std::ranges::max(gains);
    const auto first = std::ranges::find_if(gains, [&](double gain) { return gain >= enough; });
    return hypothesis.fixes[first == gains.end() ? 0 : static_cast<size_t>(first - gains.begin())];
  }

  /// The first suspect, the first two, four and so on, until that does nearly as well as all.
  void keep_fewest(std::vector<Suspect>& suspects, const Fix& fix) {
    const double enough = std::max(kNearlyAll * gain_of(plan_for(fix, suspects)),
                                   gain_of(plan_for(fix, suspects)) - 3);
    const size_t factor = suspects.size() > 16 ? 4 : 2;
    for (size_t count = 1; count < suspects.size(); count *= factor) {
      if (gain_of(plan_for(fix, std::span(suspects).first(count))) >=
          std::max(enough, search::kLeastGainDb))
        suspects.resize(count);
    }
  }

  /// For many layers, the simpler way to say it, if that is as good.
  quantize::QuantPlan at_no_cost_everywhere(const quantize::QuantPlan& remedy) {
    if (remedy.adds_cost()) return remedy;
    quantize::QuantPlan everywhere;
    for (const quantize::PlanEdit edit : remedy) everywhere.insert({edit.kind});
    const bool is_worth_it = remedy.size() >= kMany * everywhere.size();
    return is_worth_it && gain_of(everywhere) >= gain_of(remedy) ? everywhere : remedy;
  }

  /// What a remedy gains and costs.
  struct Outcome {
    Proof proof;
    RemedyCost cost;
  };

  /// A free remedy leaves the operators as they are, so its latencies would differ only by chance.
  RemedyCost cost_of(const quantize::QuantPlan& remedy, const EncodedModel& model) {
    const Model& reference = search_.deployment().reference;
    const TensorMap inputs = search_.inputs_of_part(proof_.samples()).load(0).inputs;
    const auto inputs_for = [&](const Model& each) {
      return align::InputBridge(reference, each).for_candidate(inputs);
    };
    const EncodedModel given = search_.builder().finish(context_.models.given, {});
    RemedyCost cost{search_.cost_of(given, inputs), search_.cost_of(model, inputs),
                    !remedy.adds_cost()};
    if (cost.is_free) return cost;
    const auto latency_of = [&](const Model& each) {
      return search::latency_ms(each, inputs_for(each), search_.host().runtime);
    };
    if (!given_latency_ms_) given_latency_ms_ = latency_of(context_.quantized);
    cost.before.latency_ms = given_latency_ms_;
    cost.after.latency_ms = latency_of(write_encodings(model.model, model.encodings));
    return cost;
  }

  /// On the samples of the proof. Nothing if the gain does not hold there, or if it does harm.
  std::optional<Outcome> prove(const quantize::QuantPlan& remedy) {
    const EncodedModel model = search_.builder().build(remedy);
    const std::optional<Proof> proof =
        search::proof_of(given_, proof_.score(model), has_lost_slice_);
    if (!proof) return std::nullopt;
    return Outcome{*proof, cost_of(remedy, model)};
  }

  void accept(const Candidate& candidate, const std::optional<Outcome>& outcome) {
    if (!outcome) return;
    Finding& finding = findings_.emplace_back(finding_of(candidate, context_.models, invocation_));
    finding.proof = outcome->proof;
    finding.cost = outcome->cost;
    accepted_ = accepted_ + candidate.remedy;
    for (const Suspect& suspect : candidate.hypothesis.suspects) {
      if (!finding.is_global) explained_.insert(suspect.layer);
    }
  }

  void follow(Candidate candidate) {
    const Fix fix = smallest_fix(candidate.hypothesis);
    candidate.remedy = plan_for(fix, candidate.hypothesis.suspects);
    if (gain_of(candidate.remedy) < search::kLeastGainDb) {
      if (!fix.everywhere) masked_.push_back(std::move(candidate));
      return;
    }
    if (!fix.everywhere && !candidate.hypothesis.is_certain)
      keep_fewest(candidate.hypothesis.suspects, fix);
    candidate.remedy = plan_for(fix, candidate.hypothesis.suspects);
    candidate.remedy = at_no_cost_everywhere(candidate.remedy);
    // A broad remedy also fixes a fault that was found already, and must add a gain of its own.
    if (candidate.cause->scope != Scope::alternative &&
        gain_of(accepted_ + candidate.remedy) - gain_of(accepted_) <
            std::max(search::kLeastGainDb, gain_of(candidate.remedy) / 2))
      return;
    accept(candidate, prove(candidate.remedy));
  }

  /// Where each of several faults destroys the outputs, no remedy does anything by itself.
  void try_together(std::vector<Candidate> candidates) {
    const auto all_but = [&](const Candidate* spared) {
      quantize::QuantPlan all;
      for (const Candidate& candidate : candidates) {
        if (&candidate != spared) all = all + candidate.remedy;
      }
      return all;
    };
    if (candidates.size() < 2 || gain_of(all_but(nullptr)) < search::kLeastGainDb) return;
    const double enough = kNearlyAll * gain_of(all_but(nullptr));
    for (size_t i = candidates.size(); i-- > 0;) {
      if (gain_of(all_but(&candidates[i])) >= enough)
        candidates.erase(candidates.begin() + static_cast<ptrdiff_t>(i));
    }
    const quantize::QuantPlan remedy = all_but(nullptr);
    const std::optional<Outcome> outcome = prove(remedy);
    for (Candidate& candidate : candidates) {
      candidate.remedy = remedy;
      if (candidates.size() > 1)
        candidate.hypothesis.advice =
            "That fixes the other causes too, each of which would hide the gain.";
      accept(candidate, outcome);
    }
    // None of them explains its layers by itself.
    explained_.clear();
  }

  const CauseContext& context_;
  search::SearchContext& search_;
  const search::Evaluator& screen_;
  const search::Evaluator& proof_;
  const Invocation& invocation_;
  bool has_lost_slice_;
  search::Score screened_;  ///< the model as given, on the screen's samples
  search::Score given_;     ///< and on the proof's
  std::optional<double> given_latency_ms_;
  std::map<quantize::QuantPlan, double> gains_;
  quantize::QuantPlan accepted_;
  std::set<size_t> explained_;
  std::vector<Candidate> masked_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> investigate(const CauseContext& context, search::SearchContext& search,
                                 const search::Evaluator& screen, const search::Evaluator& proof,
                                 const Invocation& invocation) {
  return Investigation(context, search, screen, proof, invocation).run();
}

std::vector<Finding> unproven_findings(const CauseContext& context, const Invocation& invocation,
                                       const std::string& why) {
  std::vector<Finding> findings;
  std::set<size_t> explained;
  for (const Cause& cause : kCauses) {
    Candidate candidate{&cause, cause.suspect(context)};
    std::vector<Suspect>& suspects = candidate.hypothesis.suspects;
    std::erase_if(suspects, [&](const Suspect& each) { return explained.contains(each.layer); });
    if (suspects.empty()) continue;
    // One that shows only on some processors explains nothing else away.
    for (const Suspect& suspect : suspects) {
      if (candidate.hypothesis.shows_in_impact) explained.insert(suspect.layer);
    }
    candidate.remedy = plan_of(candidate.hypothesis.fixes.front(), suspects, context.models);
    findings.push_back(finding_of(candidate, context.models, invocation));
    findings.back().proof_missing = why;
  }
  return findings;
}

}  // namespace quantscope::diagnose
