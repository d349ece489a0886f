#include "core/analysis/judging/baseline.h"

#include <algorithm>
#include <format>
#include <map>

#include "core/analysis/judging/language_status.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

bool falls(double before, double now, double tolerance) {
  constexpr double kRounding = 1e-9;  // or 76% less 75% would be a little over one point
  return before - now > tolerance + kRounding;
}

std::optional<double> own_error_db(const LayerResult& layer) {
  if (!layer.isolated || !layer.isolated->sqnr_db) return std::nullopt;
  return std::min(*layer.isolated->sqnr_db, kLosslessDb);
}

}  // namespace

Baseline::Baseline(Analysis earlier, const std::string& name,
                   std::span<const std::string> tolerances)
    : earlier_(std::move(earlier)) {
  if (earlier_.verdict.status == Status::unmeasured || earlier_.outputs.empty()) {
    throw InputError("--baseline " + name, "no output was measured in it",
                     "Give the bundle of a run on data");
  }
  const std::map<std::string_view, double*> amounts = {
      {"sqnr_db", &sqnr_db_}, {"agreement", &agreement_}, {"accuracy_drop", &accuracy_drop_}};
  for (const std::string& text : tolerances) {
    const std::vector<std::string_view> parts = split(text, '=');
    const auto place = amounts.find(trim(parts.front()));
    const double amount = parts.size() == 2 ? parse_number(parts.back()).value_or(-1) : -1;
    if (place == amounts.end() || amount < 0) {
      throw InputError("--tolerance " + text, "it is not a figure with an amount of 0 or more",
                       "Write it like sqnr_db=2, agreement=0.02 or accuracy_drop=0.5");
    }
    *place->second = amount;
  }
}

std::vector<std::string> Baseline::losses(const Analysis& now) const {
  std::vector<std::string> losses;
  if (now.verdict.status == Status::broken && earlier_.verdict.status != Status::broken) {
    losses.push_back(
        std::format("The verdict is broken, and was {}.", name_of(earlier_.verdict.status)));
  }
  for (const OutputResult& before : earlier_.outputs) {
    const auto output = std::ranges::find(now.outputs, before.name, &OutputResult::name);
    if (output == now.outputs.end()) {
      losses.push_back(std::format("Output '{}' is no longer measured.", before.name));
    } else {
      add_losses(before, *output, losses);
    }
  }
  if (const std::optional<Accuracy>& before = earlier_.accuracy; before && !now.accuracy) {
    losses.emplace_back("Accuracy is no longer measured: pass --labels.");
  } else if (before && falls(before->candidate, now.accuracy->candidate, accuracy_drop_ / 100)) {
    losses.push_back(std::format("Accuracy falls from {} to {}.", percent(before->candidate),
                                 percent(now.accuracy->candidate)));
  }
  if (losses.empty()) return losses;
  if (auto layer = layer_that_lost_most(now)) losses.push_back(std::move(*layer));
  return losses;
}

void Baseline::add_losses(const OutputResult& before, const OutputResult& now,
                          std::vector<std::string>& losses) const {
  const auto add = [&](const std::string& loss) {
    losses.push_back(std::format("At output '{}', {}.", now.name, loss));
  };
  if (now.error.new_non_finite > 0 && before.error.new_non_finite == 0)
    add("there is new NaN or infinity");
  if (const auto was = before.error.sqnr_db, is = now.error.sqnr_db; was && !is) {
    add("the SQNR is no longer measured");
  } else if (was && falls(std::min(*was, kLosslessDb), *is, sqnr_db_)) {
    add(std::format("the SQNR falls from {} to {}", decibels(*was), decibels(*is)));
  }
  // The task's own figure may grow as much as the noise does within the tolerance of the SQNR.
  if (const auto was = language_db(before.language), is = language_db(now.language);
      was && (!is || falls(std::min(*was, kLosslessDb), *is, sqnr_db_))) {
    add(is ? std::format("{}; in the baseline, {}", language_clauses(now)[0],
                         language_clauses(before)[0])
           : std::format("the {} is no longer measured", deciding_figure(before.language)));
  } else if (before.language.wer &&
             falls(now.language.wer.value_or(1), *before.language.wer, agreement_)) {
    add(std::format("the word error rate rises from {} to {}", percent(*before.language.wer),
                    percent(now.language.wer.value_or(1))));
  }
  if (!before.agreement) return;
  const std::string_view figure = agreement_name(before.task);
  if (!now.agreement || now.task != before.task) {
    add(std::format("the {} is no longer measured", figure));
  } else if (falls(*before.agreement, *now.agreement, agreement_)) {
    add(std::format("the {} falls from {} to {}", figure, percent(*before.agreement),
                    percent(*now.agreement)));
  }
}

std::optional<std::string> Baseline::layer_that_lost_most(const Analysis& now) const {
  std::map<std::string_view, std::optional<double>> before;
  for (const LayerResult& layer : earlier_.layers)
    before.emplace(layer.tensor, own_error_db(layer));
  std::optional<std::string> sentence;
  double most = sqnr_db_;
  for (const LayerResult& layer : now.layers) {
    const std::optional<double> was = before[layer.tensor];
    const std::optional<double> is = own_error_db(layer);
    if (!was || !is || *was - *is <= most) continue;
    most = *was - *is;
    sentence = std::format("Layer {} lost most by itself, from {} to {}.", label_of(layer),
                           decibels(*was), decibels(*is));
  }
  return sentence;
}

std::optional<std::string> Baseline::caveat(const Analysis& now) const {
  const auto is_shared = [&](const OutputResult& output) {
    return std::ranges::count(earlier_.outputs, output.name, &OutputResult::name) > 0;
  };
  if (!now.outputs.empty() && std::ranges::none_of(now.outputs, is_shared)) {
    return std::format("The baseline shares no output with this result: it is of {}.",
                       earlier_.provenance.reference.file);
  }
  if (now.samples == earlier_.samples) return std::nullopt;
  return std::format("The baseline has {} and this result has {}, so they differ by chance too.",
                     counted(earlier_.samples, "sample"), now.samples);
}

}  // namespace quantscope::inline analysis
