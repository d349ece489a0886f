#include "core/analysis/judging/summary.h"

#include <algorithm>
#include <format>
#include <iterator>

#include "core/analysis/audit_summary.h"
#include "core/analysis/judging/culprit.h"
#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/language_status.h"
#include "core/analysis/judging/status.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

using Lines = std::vector<std::string>;

void append(Lines& lines, Lines more) { std::ranges::move(more, std::back_inserter(lines)); }

std::string slice_of(const OutputResult& output) {
  const Slice slice = output.worst_slice.value_or(Slice{});
  return std::format("index {} on axis {} of output '{}'", slice.index, slice.axis, output.name);
}

std::string answers_headline(const OutputResult& output, Status status) {
  const std::string share =
      (status > Status::inconclusive ? "only " : "") + percent(output.agreement.value_or(0));
  return std::vformat(kTasks[static_cast<size_t>(output.task)].headline,
                      std::make_format_args(share));
}

std::string output_headline(const OutputStatus& worst, size_t samples) {
  const OutputResult& output = *worst.output;
  switch (worst.reason) {
    case Reason::identical:
      return std::format("Every output is the same, bit for bit, over {}.",
                         counted(samples, "sample"));
    case Reason::missing: return std::format("The candidate has no output '{}'.", output.name);
    case Reason::unmeasured: return std::format("Output '{}' could not be measured.", output.name);
    case Reason::non_finite: return std::format("Output '{}' has NaN or infinity.", output.name);
    case Reason::collapse:
      return std::format("Part of output '{}' has become constant.", output.name);
    case Reason::slice: return std::format("Part of output '{}' has lost accuracy.", output.name);
    case Reason::agreement: return answers_headline(output, worst.status);
    case Reason::language: return language_headline(output, worst.status);
    case Reason::sqnr: break;
  }
  if (worst.status == Status::fine) return "The candidate is close to the reference.";
  return std::format("Output '{}' {}.", output.name,
                     worst.status == Status::broken ? "is wrong" : "has lost accuracy");
}

std::string_view gap_headline(std::string_view kind) {
  if (kind == kRandomInputs) return "Random inputs cannot show how accurate the model is.";
  if (kind == kUnknownNormalization)
    return "It is not known how the model's images are normalized.";
  if (kind == kWrongInputs) return "The inputs do not seem to be prepared as the model expects.";
  if (kind == kInexactTarget) return "The chip may be less accurate than its simulation.";
  if (kind == kFittedSamples) return "The model was measured on the samples that it was fitted to.";
  if (kind == kUnreadOutput) return "Not every output could be compared.";
  if (kind == kPartialDump) return "Only part of the device's run could be checked.";
  return "The samples are not enough to decide.";
}

std::string headline_of(const Analysis& analysis, Status status) {
  const bool lacks_samples = !analysis.gaps.empty() && analysis.gaps.front().kind == kFewSamples;
  if (status == Status::inconclusive && lacks_samples && analysis.provenance.candidate.is_dump)
    return "No layer is faulty, but the samples are too few to judge the accuracy.";
  if (status == Status::inconclusive)
    return std::string(
        gap_headline(analysis.gaps.empty() ? kPartialDump : analysis.gaps.front().kind));
  if (const size_t faulty =
          analysis.provenance.candidate.is_dump ? count_faulty_layers(analysis) : 0)
    return std::format("The device computes {} wrongly.", counted(faulty, "layer"));
  const OutputStatus worst = deciding_output(analysis);
  return worst.output ? output_headline(worst, analysis.samples) : "No output could be compared.";
}

std::string interval_text(const std::optional<Range>& interval) {
  if (!interval) return "";
  return std::format(" (95% interval: {} to {})", percent(interval->min), percent(interval->max));
}

/// What is wrong with the deciding output, and then the lowest figures of all main outputs.
Lines figures_of(const Analysis& analysis) {
  Lines clauses;
  const OutputStatus worst = deciding_output(analysis);
  if (!worst.output || worst.status == Status::identical) return clauses;
  if (worst.reason == Reason::non_finite) {
    clauses.push_back(
        std::format("output '{}' has {}", worst.output->name,
                    counted(worst.output->error.new_non_finite, "new non-finite value")));
  } else if (worst.reason == Reason::missing || worst.reason == Reason::unmeasured) {
    clauses.push_back(std::format("output '{}' could not be measured", worst.output->name));
  } else if (worst.output->worst_slice && worst.output->worst_slice->counts &&
             worst.output->worst_slice->collapsed) {
    clauses.push_back(slice_of(*worst.output) + " has collapsed to a constant");
  } else if (worst.reason == Reason::slice && worst.output->worst_slice) {
    clauses.push_back(slice_of(*worst.output) + " is at only " +
                      decibels(worst.output->worst_slice->sqnr_db));
  }
  if (worst.reason == Reason::language) clauses = language_clauses(*worst.output);
  const auto lowest = [&](auto figure) {
    const OutputResult* found = nullptr;
    for (const OutputResult& output : analysis.outputs) {
      if (output.is_main && figure(output) && (!found || figure(output) < figure(*found)))
        found = &output;
    }
    return found;
  };
  if (const OutputResult* output = lowest([](auto& each) { return each.agreement; })) {
    clauses.push_back(std::format(
        "{} is {} over {}{}", agreement_name(output->task), percent(output->agreement.value_or(0)),
        counted(analysis.samples, "sample"), interval_text(output->agreement_interval)));
  }
  // An SQNR over just the finite values would flatter an output that has lost the others.
  const OutputResult* noisiest = lowest([](auto& each) { return each.error.sqnr_db; });
  if (noisiest && worst.reason != Reason::non_finite && worst.reason != Reason::language) {
    const std::string subject = analysis.outputs.size() == 1
                                    ? std::format("output '{}'", noisiest->name)
                                    : std::format("the worst output, '{}',", noisiest->name);
    clauses.push_back(subject + " has an SQNR of " + decibels(noisiest->error.sqnr_db.value_or(0)));
  }
  if (clauses.empty()) return clauses;
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return {"Figures: " + join(clauses) + "."};
}

std::string accuracy_line(const Accuracy& accuracy) {
  const std::string before = percent(accuracy.reference);
  const std::string after =
      percent(accuracy.candidate) + interval_text(accuracy.candidate_interval);
  if (accuracy.reference == accuracy.candidate) return std::format("Accuracy stays at {}.", after);
  const std::optional<Range>& drop = accuracy.drop_interval;
  if (drop && drop->min <= 0 && drop->max >= 0) {
    return std::format(
        "Accuracy is {} against the reference's {}, a difference that may be chance.", after,
        before);
  }
  return std::format("Accuracy {} from {} to {}.",
                     accuracy.candidate < accuracy.reference ? "falls" : "rises", before, after);
}

std::string goal_line(const Tuning& tuning) {
  return std::format("The goal '{}' is {}{}{}.", tuning.goal, tuning.met ? "met" : "not met",
                     tuning.figure ? std::format(", at {:.4g}", *tuning.figure) : "",
                     tuning.stopped.empty() ? "" : "; the search ended as " + tuning.stopped);
}

/// Findings are ranked by gain for cost, so the first may be a free remedy for a minor loss.
const Finding& main_finding(const std::vector<Finding>& findings) {
  const auto gain_of = [](const Finding& finding) {
    return finding.proof
               ? std::max(finding.proof->after_db, 0.0) - std::max(finding.proof->before_db, 0.0)
               : 0;
  };
  if (!findings.front().cost) return findings.front();
  const double most = gain_of(*std::ranges::max_element(findings, {}, gain_of));
  return *std::ranges::find_if(findings,
                               [&](const Finding& each) { return 2 * gain_of(each) >= most; });
}

Lines finding_lines(const Finding& finding) {
  const std::string place =
      finding.is_global || finding.tensors.empty() ? "" : " at '" + finding.tensors[0] + "'";
  Lines lines = {std::format("The {} cause is {}{}.", finding.proof ? "main" : "likely",
                             finding.cause, place)};
  if (finding.remedy.summary.empty()) return lines;
  lines.push_back("Remedy: " + finding.remedy.summary);
  if (const std::optional<Proof>& proof = finding.proof) {
    lines.back() +=
        std::format(" With it, the {} on {}.", describe(*proof), counted(proof->samples, "sample"));
  }
  return lines;
}

/// Where the error comes from, as far as that is known.
Lines cause_lines(const Analysis& analysis, Status status) {
  Lines lines;
  const bool is_bad = status > Status::inconclusive;
  if (!analysis.findings.empty()) {
    lines = finding_lines(main_finding(analysis.findings));
  } else if (is_bad) {
    lines.push_back(std::format("No cause is named: {}.", analysis.findings_missing.empty()
                                                              ? "none was looked for"
                                                              : analysis.findings_missing));
  }
  if (analysis.provenance.candidate.is_dump) {
    // Whatever one sample's answer is, noisy outputs leave quantization as a possible cause.
    const bool is_noisy = std::ranges::any_of(analysis.outputs, [](const OutputResult& output) {
      return output.is_main && output.error.sqnr_db.value_or(kMaxSqnrDb) < kFineSqnrDb;
    });
    const Status measured = measured_status(analysis);
    append(lines,
           describe_device(analysis, measured == Status::inconclusive && is_noisy ? Status::degraded
                                                                                  : measured));
  } else if (is_bad && !analysis.tuning) {
    if (auto culprit = describe_culprit(analysis)) lines.push_back(std::move(*culprit));
  } else if (const LayerResult* layer = first_non_finite_layer(analysis);
             layer && measured_status(analysis) == Status::fine) {
    lines.push_back(std::format(
        "NaN or infinity appears at layer '{}', but does not reach an output.", layer->tensor));
  }
  return lines;
}

Lines comparison_lines(const Analysis& analysis, Status status) {
  Lines lines = {headline_of(analysis, status)};
  const auto is_finite = [](const OutputResult& output) { return output.error.non_finite == 0; };
  if (status == Status::identical && !std::ranges::all_of(analysis.outputs, is_finite))
    lines.emplace_back("Both sides put out NaN or infinity, though.");
  if (analysis.tuning) lines.push_back(goal_line(*analysis.tuning));
  append(lines, figures_of(analysis));
  if (analysis.accuracy) lines.push_back(accuracy_line(*analysis.accuracy));
  return lines;
}

}  // namespace

std::string summary_of(const Analysis& analysis, Status status) {
  const bool is_comparison = !is_audit(analysis);
  Lines lines = is_comparison ? comparison_lines(analysis, status) : audit_summary(analysis);
  // An audit's own lines give only the SQNR, which may be high where something else has failed.
  if (!is_comparison && status > Status::inconclusive &&
      deciding_output(analysis).reason != Reason::sqnr) {
    lines.push_back(headline_of(analysis, status));
    append(lines, figures_of(analysis));
  }
  for (const Gap& gap : analysis.gaps)
    append(lines, {gap.reason, "To settle it: " + gap.next_step});
  if (is_comparison) {
    append(lines, cause_lines(analysis, status));
    append(lines, audit_summary(analysis));
  }
  if (!analysis.provenance.normalization.empty())
    lines.push_back(analysis.provenance.normalization);
  // A name may hold a line break of its own.
  for (std::string& line : lines) std::ranges::replace(line, '\n', ' ');
  return join(lines, "\n");
}

}  // namespace quantscope::inline analysis
