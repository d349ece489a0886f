#include "core/diagnose/investigation.h"

#include <cmath>
#include <format>
#include <numeric>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/diagnose/causes.h"
#include "core/diagnose/ladder.h"
#include "core/diagnose/recovery.h"

namespace quantscope {
namespace {

/// A smaller remedy is preferred if it recovers this share of what the best does.
constexpr double kNearlyAll = 0.75;
/// Once specific causes have recovered this much, the general ones have nothing to explain.
constexpr double kExplainedDb = 6;

Amendments amendments_of(const Cure& cure, std::span<const Suspect> suspects,
                         const Specimen& specimen) {
  Amendments amendments;
  for (const Treatment treatment : cure.treatments) {
    if (cure.everywhere) amendments.insert({treatment});
    for (const Suspect& suspect : cure.everywhere ? suspects.first(0) : suspects) {
      // An input that is not quantized itself stands for its companions.
      const bool stands_in =
          !specimen.is_quantized(specimen.sites[suspect.site]) && !suspect.companions.empty();
      if (!stands_in) amendments.insert({treatment, suspect.site});
      if (stands_in || treatment == Treatment::wide || treatment == Treatment::to_float)
        amendments.add(treatment, suspect.companions);
    }
  }
  return amendments;
}

bool widens_everything(const Cure& cure) {
  return cure.everywhere && cure.treatments == std::vector{Treatment::wide};
}

bool rounds_everything(const Cure& cure) {
  return cure.everywhere && std::ranges::count(cure.treatments, Treatment::rounding) > 0;
}

/// Tuning all weights takes longer than all other trials together, and at best takes the weights'
/// own noise from what a smaller cure with this gain leaves.
bool could_halve_by_rounding(const std::vector<Rung>& ladder, double gain_db) {
  const std::optional<double> weights = sqnr_at(ladder, "weights");
  const std::optional<double> both = sqnr_at(ladder, "both");
  if (!weights || !both) return true;
  const auto share_left_by = [](double decibels) { return std::pow(10, -decibels / 10); };
  return share_left_by(std::max(gain_db, 0.0)) - share_left_by(*weights - *both) <= 0.5;
}

/// A suspicion, narrowed down to the suspects that its remedy needs.
struct Lead {
  const Cause* cause;
  Suspicion suspicion;
  Amendments remedy;
};

Finding finding_of(const Lead& lead, const Specimen& specimen, const Invocation& invocation) {
  constexpr size_t kMostNamed = 10;
  const Suspicion& suspicion = lead.suspicion;
  const auto is_everywhere = [](const Amendment& each) {
    return each.site == Amendment::kEverywhere;
  };
  Finding finding{.cause = std::string(lead.cause->id),
                  .is_global = !suspicion.global_evidence.empty() ||
                               std::ranges::any_of(lead.remedy, is_everywhere),
                  .summary = suspicion.global_evidence,
                  .remedy = prescribe(lead.remedy, lead.cause->id, specimen, invocation)};
  for (const Suspect& suspect : suspicion.suspects)
    finding.tensors.push_back(specimen.sites[suspect.site].name);
  if (finding.summary.empty()) {
    const Suspect& first = suspicion.suspects.front();
    const Site& site = specimen.sites[first.site];
    finding.summary = std::format("'{}' ({}): {}", site.name, site.op_type, first.evidence);
    if (const size_t others = finding.tensors.size() - 1; others > 0) {
      finding.summary += std::format(" The like holds for {}.", counted(others, "more layer"));
    }
  } else if (finding.tensors.size() > kMostNamed) {
    finding.tensors.resize(kMostNamed);
  }
  if (!suspicion.advice.empty()) finding.remedy.summary += " " + suspicion.advice;
  return finding;
}

class Investigation {
 public:
  Investigation(const Clues& clues, Laboratory& laboratory, const Examiner& screen,
                const Examiner& proof, const Invocation& invocation)
      : clues_(clues),
        laboratory_(laboratory),
        screen_(screen),
        proof_(proof),
        invocation_(invocation),
        has_lost_slice_(has_a_lost_slice(*clues.analysis)),
        screened_(laboratory.score_as_given(screen)),
        given_(laboratory.score_as_given(proof)) {}

  std::vector<Finding> run() && {
    std::vector<Lead> last_resorts;
    for (const Cause& cause : kCauses) {
      if (cause.is_general && findings_.empty()) try_together(std::exchange(masked_, {}));
      if (cause.is_general && gain_of(accepted_) >= kExplainedDb) break;
      Lead lead{&cause, cause.suspect(clues_)};
      narrow_by_impact(lead.suspicion);
      if (lead.suspicion.suspects.empty()) continue;
      // Widening every layer waits until widening the few that matter most has been tried.
      if (std::vector<Cure>& cures = lead.suspicion.cures;
          cures.size() > 1 && widens_everything(cures.back()) && clues_.is_concentrated()) {
        last_resorts.emplace_back(lead).suspicion.cures = {cures.back()};
        cures.pop_back();
      }
      follow(std::move(lead));
    }
    for (Lead& lead : last_resorts) {
      const bool is_named =
          std::ranges::find(findings_, lead.cause->id, &Finding::cause) != findings_.end();
      if (!is_named && gain_of(accepted_) < kExplainedDb) follow(std::move(lead));
    }
    std::ranges::stable_sort(findings_, std::greater(),
                             [](const Finding& finding) { return finding.proof->recovered_db(); });
    return std::move(findings_);
  }

 private:
  Amendments amendments_for(const Cure& cure, std::span<const Suspect> suspects) const {
    return amendments_of(cure, suspects, clues_.specimen);
  }

  double impact_of(const Suspect& suspect) const {
    double impact = clues_.impacts[suspect.site];
    for (const size_t site : suspect.companions) impact = std::max(impact, clues_.impacts[site]);
    return impact;
  }

  double impact_of(std::span<const Suspect> suspects) const {
    return std::accumulate(suspects.begin(), suspects.end(), 0.0,
                           [&](double sum, const Suspect& each) { return sum + impact_of(each); });
  }

  /// Leaves those that no earlier cause explains and that reach the outputs, the worst first.
  void narrow_by_impact(Suspicion& suspicion) const {
    constexpr double kNegligible = 0.005;
    constexpr double kWorthATrial = 0.1;
    std::vector<Suspect>& suspects = suspicion.suspects;
    std::erase_if(suspects, [&](const Suspect& each) { return explained_.contains(each.site); });
    std::erase_if(suspicion.cures, [&](const Cure& cure) {
      return !std::ranges::all_of(cure.treatments,
                                  [&](Treatment each) { return laboratory_.allows(each); });
    });
    if (suspicion.cures.empty()) suspects.clear();
    if (!suspicion.shows_in_impact || suspects.empty()) return;
    std::ranges::stable_sort(suspects, std::greater(),
                             [&](const Suspect& each) { return clues_.impacts[each.site]; });
    const double own = impact_of(suspects);
    std::erase_if(suspects, [&](const Suspect& each) {
      return impact_of(each) < kNegligible * own / static_cast<double>(suspects.size());
    });
    const double all = std::accumulate(clues_.impacts.begin(), clues_.impacts.end(), 0.0);
    if (own < kWorthATrial * std::min(all, std::pow(10, -screened_.sqnr_db / 10))) suspects.clear();
  }

  /// On the samples of the screen.
  double gain_of(const Amendments& amendments) {
    if (amendments.empty()) return 0;
    const auto [entry, is_new] = gains_.try_emplace(amendments, 0);
    try {
      if (is_new)
        entry->second =
            Recovery(screened_, laboratory_.score(amendments, screen_), has_lost_slice_).gain_db();
    } catch (const InputError&) {
      entry->second = 0;  // the runtime or the opset converter takes no such model
    }
    return entry->second;
  }

  const Cure& smallest_cure(const Suspicion& suspicion) {
    constexpr double kEnoughOfAGlobalCure = 4;
    std::vector<double> gains;
    for (const Cure& cure : suspicion.cures) {
      const bool is_in_vain = rounds_everything(cure) && !gains.empty() &&
                              !could_halve_by_rounding(clues_.analysis->ladder, gains.back());
      gains.push_back(is_in_vain ? 0 : gain_of(amendments_for(cure, suspicion.suspects)));
      if (!suspicion.global_evidence.empty() && gains.back() >= kEnoughOfAGlobalCure) break;
    }
    const double enough = kNearlyAll * std::ranges::max(gains);
    const auto first = std::ranges::find_if(gains, [&](double gain) { return gain >= enough; });
    return suspicion.cures[first == gains.end() ? 0 : static_cast<size_t>(first - gains.begin())];
  }

  /// The first suspect, the first two, four and so on, until that does nearly as well as all.
  void keep_fewest(std::vector<Suspect>& suspects, const Cure& cure) {
    const double enough = std::max(kNearlyAll * gain_of(amendments_for(cure, suspects)),
                                   gain_of(amendments_for(cure, suspects)) - 3);
    const size_t factor = suspects.size() > 16 ? 4 : 2;
    for (size_t count = 1; count < suspects.size(); count *= factor) {
      if (gain_of(amendments_for(cure, std::span(suspects).first(count))) >=
          std::max(enough, kLeastGainDb))
        suspects.resize(count);
    }
  }

  /// For many layers, the simpler way to say it, if that is as good.
  Amendments at_no_cost_everywhere(const Amendments& remedy) {
    constexpr size_t kMany = 8;
    Amendments everywhere;
    for (const auto [treatment, site] : remedy) {
      if (treatment == Treatment::wide || treatment == Treatment::to_float ||
          treatment == Treatment::eight_bits)
        return remedy;
      everywhere.insert({treatment});
    }
    const bool is_worth_it = remedy.size() >= kMany * everywhere.size();
    return is_worth_it && gain_of(everywhere) >= gain_of(remedy) ? everywhere : remedy;
  }

  Recovery prove(const Amendments& remedy) {
    return {given_, laboratory_.score(remedy, proof_), has_lost_slice_};
  }

  void accept(const Lead& lead, const Recovery& recovery) {
    if (!recovery.proof()) return;
    Finding& finding = findings_.emplace_back(finding_of(lead, clues_.specimen, invocation_));
    finding.proof = recovery.proof();
    if (!recovery.output().empty()) {
      finding.remedy.summary +=
          " The proof is of the output '" + recovery.output() + "', as the worst gains little.";
    }
    accepted_ = accepted_ + lead.remedy;
    for (const Suspect& suspect : lead.suspicion.suspects) {
      if (!finding.is_global) explained_.insert(suspect.site);
    }
  }

  void follow(Lead lead) {
    const Cure cure = smallest_cure(lead.suspicion);
    lead.remedy = amendments_for(cure, lead.suspicion.suspects);
    if (gain_of(lead.remedy) < kLeastGainDb) {
      if (!cure.everywhere) masked_.push_back(std::move(lead));
      return;
    }
    if (!cure.everywhere) keep_fewest(lead.suspicion.suspects, cure);
    lead.remedy = amendments_for(cure, lead.suspicion.suspects);
    lead.remedy = at_no_cost_everywhere(lead.remedy);
    // A broad remedy mends a known fault in passing, and would take the credit.
    const double added = gain_of(accepted_ + lead.remedy) - gain_of(accepted_);
    if (added < std::max(kLeastGainDb, gain_of(lead.remedy) / 2)) return;
    accept(lead, prove(lead.remedy));
  }

  /// Where each of several faults ruins the outputs, no remedy does anything by itself.
  void try_together(std::vector<Lead> leads) {
    const auto all_but = [&](const Lead* spared) {
      Amendments all;
      for (const Lead& lead : leads) {
        if (&lead != spared) all = all + lead.remedy;
      }
      return all;
    };
    if (leads.size() < 2 || gain_of(all_but(nullptr)) < kLeastGainDb) return;
    const double enough = kNearlyAll * gain_of(all_but(nullptr));
    for (size_t i = leads.size(); i-- > 0;) {
      if (gain_of(all_but(&leads[i])) >= enough)
        leads.erase(leads.begin() + static_cast<ptrdiff_t>(i));
    }
    const Amendments remedy = all_but(nullptr);
    const Recovery recovery = prove(remedy);
    for (Lead& lead : leads) {
      lead.remedy = remedy;
      if (leads.size() > 1)
        lead.suspicion.advice =
            "That mends the other causes too, each of which would hide the gain.";
      accept(lead, recovery);
    }
    // None of them explains its layers by itself.
    explained_.clear();
  }

  const Clues& clues_;
  Laboratory& laboratory_;
  const Examiner& screen_;
  const Examiner& proof_;
  const Invocation& invocation_;
  bool has_lost_slice_;
  Score screened_;  ///< the model as given, on the screen's samples
  Score given_;     ///< and on the proof's
  std::map<Amendments, double> gains_;
  Amendments accepted_;
  std::set<size_t> explained_;
  std::vector<Lead> masked_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> investigate(const Clues& clues, Laboratory& laboratory, const Examiner& screen,
                                 const Examiner& proof, const Invocation& invocation) {
  return Investigation(clues, laboratory, screen, proof, invocation).run();
}

std::vector<Finding> unproven_findings(const Clues& clues, const Invocation& invocation,
                                       const std::string& why) {
  std::vector<Finding> findings;
  std::set<size_t> explained;
  for (const Cause& cause : kCauses) {
    Lead lead{&cause, cause.suspect(clues)};
    std::vector<Suspect>& suspects = lead.suspicion.suspects;
    std::erase_if(suspects, [&](const Suspect& each) { return explained.contains(each.site); });
    if (suspects.empty()) continue;
    // One that shows only on some processors explains nothing else away.
    for (const Suspect& suspect : suspects) {
      if (lead.suspicion.shows_in_impact) explained.insert(suspect.site);
    }
    lead.remedy = amendments_of(lead.suspicion.cures.front(), suspects, clues.specimen);
    findings.push_back(finding_of(lead, clues.specimen, invocation));
    findings.back().proof_missing = why;
  }
  return findings;
}

}  // namespace quantscope
