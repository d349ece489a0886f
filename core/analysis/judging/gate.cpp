#include "core/analysis/judging/gate.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

/// A figure's value and what it is of; or no value, and why not.
struct Reading {
  std::optional<double> value;
  std::string remark;
};

/// Every output must have an error figure. It covers finite values only, so it cannot vouch for
/// an output that has gained others.
template <auto kFigure>
Reading worst_error(const Analysis& analysis) {
  Reading worst{.remark = "no output was compared"};
  for (const OutputResult& output : analysis.outputs) {
    if (!output.is_main) continue;
    const std::string subject = "output '" + output.name + "'";
    const std::optional<double> value = output.error.*kFigure;
    if (output.error.new_non_finite > 0) return {.remark = subject + " has new NaN or infinity"};
    if (!value || std::isnan(*value)) return {.remark = subject + " has no such figure"};
    if (!worst.value || *value < *worst.value) worst = {value, subject};
  }
  return worst;
}

/// Only the outputs that carry the task's answer have an agreement.
template <auto kFigure>
Reading worst_agreement(const Analysis& analysis) {
  Reading worst{.remark = "no output has this figure; name the model's task with --task"};
  for (const OutputResult& output : analysis.outputs) {
    const std::optional<double> value = output.*kFigure;
    if (output.is_main && value && (!worst.value || *value < *worst.value)) {
      worst = {value, "output '" + output.name + "'"};
    }
  }
  return worst;
}

/// `Worse` says which of two values is the worse one.
template <auto kRead, typename Worse>
Reading worst_of_task(const Analysis& analysis) {
  Reading worst{.remark = "no output has this figure; name the model's task with --task"};
  for (const OutputResult& output : analysis.outputs) {
    const std::optional<double> value = std::invoke(kRead, output.language);
    if (!output.is_main || !value) continue;
    const std::string subject = "output '" + output.name + "'";
    if (output.error.new_non_finite > 0) return {.remark = subject + " has new NaN or infinity"};
    if (!worst.value || Worse()(*value, *worst.value)) worst = {value, subject};
  }
  return worst;
}

std::optional<double> perplexity_ratio(const LanguageFigures& figures) {
  return figures.perplexity ? std::optional(figures.perplexity->ratio) : std::nullopt;
}

Reading accuracy_drop(const Analysis& analysis) {
  if (!analysis.accuracy) return {.remark = "accuracy was not measured; pass --labels"};
  // Rounded, or 76% less 75% would be a little over one point.
  constexpr double kSteps = 1e9;
  const double points = 100 * (analysis.accuracy->reference - analysis.accuracy->candidate);
  return {std::round(points * kSteps) / kSteps, "the candidate"};
}

Reading faulty_layers(const Analysis& analysis) {
  if (analysis.layers.empty()) return {.remark = "no layer was compared"};
  return {static_cast<double>(count_faulty_layers(analysis)), "the candidate"};
}

struct Figure {
  std::string_view name;
  Reading (*read)(const Analysis&);
  bool is_a_loss = false;  ///< less of it is better
};

constexpr std::array kFigures = {
    Figure{"sqnr_db", worst_error<&ErrorFigures::sqnr_db>},
    Figure{"cosine", worst_error<&ErrorFigures::cosine>},
    Figure{"top1_agreement", worst_agreement<&OutputResult::top1_agreement>},
    Figure{"agreement", worst_agreement<&OutputResult::agreement>},
    Figure{"accuracy_drop", accuracy_drop, true},
    Figure{"faulty_layers", faulty_layers, true},
    Figure{"kl", worst_of_task<&LanguageFigures::kl, std::greater<>>, true},
    Figure{"perplexity_ratio", worst_of_task<perplexity_ratio, std::greater<>>, true},
    Figure{"pooled_cosine", worst_of_task<&LanguageFigures::pooled_cosine, std::less<>>},
    Figure{"wer", worst_of_task<&LanguageFigures::wer, std::greater<>>, true},
};

const Figure* find_figure(std::string_view name) {
  const auto found = std::ranges::find(kFigures, name, &Figure::name);
  return found == kFigures.end() ? nullptr : &*found;
}

std::string figure_names() {
  std::vector<std::string> names(kFigures.size());
  std::ranges::transform(kFigures, names.begin(), &Figure::name);
  return join(names);
}

constexpr std::array kStatuses = {Status::identical, Status::fine, Status::inconclusive,
                                  Status::degraded, Status::broken};

}  // namespace

std::optional<StatusGate> StatusGate::parse(std::string_view expression) {
  constexpr std::string_view kName = "status";
  StatusGate gate;
  gate.expression_ = trim(expression);
  if (!gate.expression_.starts_with(kName)) return std::nullopt;
  const std::string_view rest = trim(std::string_view(gate.expression_).substr(kName.size()));
  const std::string_view name = trim(rest.substr(std::min<size_t>(2, rest.size())));
  const auto named = std::ranges::find(kStatuses, name, [](Status each) { return name_of(each); });
  if (!(rest.starts_with("!=") || rest.starts_with("==")) || named == kStatuses.end()) {
    throw InputError(
        "--fail-if '" + gate.expression_ + "'", "it is not status!=NAME or status==NAME",
        "The names are identical, fine, inconclusive, degraded and broken, as in 'status!=fine'");
  }
  gate.named_ = *named;
  gate.fails_if_named_ = rest.starts_with("==");
  return gate;
}

std::optional<std::string> StatusGate::failure(const Analysis& analysis) const {
  const Status status = analysis.verdict.status;
  const bool is_named = status == named_ || (named_ == Status::fine && status == Status::identical);
  if (status == Status::unmeasured)
    return std::format("--fail-if '{}' cannot be checked: nothing was measured.", expression_);
  if (is_named != fails_if_named_) return std::nullopt;
  return std::format("--fail-if '{}' holds: the status is {}.", expression_, name_of(status));
}

Gate::Gate(std::string_view expression, std::string_view flag) : expression_(trim(expression)) {
  const std::string subject = std::format("{} '{}'", flag, expression_);
  const size_t at = expression.find_first_of("<>");
  if (at == std::string_view::npos) {
    throw InputError(subject, "it has no <, <=, > or >=",
                     "Write NAME OP NUMBER in quotes, such as 'sqnr_db<20'");
  }
  figure_ = trim(expression.substr(0, at));
  if (!find_figure(figure_)) {
    throw InputError(subject, "there is no figure '" + figure_ + "'",
                     "Use one of " + figure_names());
  }
  if (figure_ == "faulty_layers" && flag == "--goal")
    throw InputError(subject, "a goal is a figure of the outputs", "Aim at sqnr_db or agreement");
  relation_ = expression.substr(at, expression.substr(at + 1).starts_with('=') ? 2 : 1);
  const std::optional<double> limit = parse_number(expression.substr(at + relation_.size()));
  if (!limit) {
    throw InputError(subject, "what follows " + relation_ + " is not a number",
                     "Write a plain number without a unit, such as 'agreement<0.98'");
  }
  if (figure_.ends_with("agreement") && *limit > 1) {
    throw InputError(subject, "an agreement goes from 0 to 1", "Write 98% as 0.98");
  }
  limit_ = *limit;
}

bool Gate::is_of_a_loss() const { return find_figure(figure_)->is_a_loss; }

bool Gate::favours_accuracy() const { return relation_.starts_with('<') == is_of_a_loss(); }

std::optional<double> Gate::value_in(const Analysis& analysis) const {
  return find_figure(figure_)->read(analysis).value;
}

bool Gate::holds_for(double value) const {
  if (value == limit_) return relation_.ends_with('=');
  return relation_.starts_with('<') == (value < limit_);
}

std::optional<std::string> Gate::failure(const Analysis& analysis) const {
  const auto [value, remark] = find_figure(figure_)->read(analysis);
  if (!value) return std::format("--fail-if '{}' cannot be checked: {}.", expression_, remark);
  if (!holds_for(*value)) return std::nullopt;
  return std::format("--fail-if '{}' holds: {} has {} {:.6g}.", expression_, remark, figure_,
                     *value);
}

}  // namespace quantscope::inline analysis
