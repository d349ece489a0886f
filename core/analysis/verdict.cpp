#include "core/analysis/verdict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include "core/analysis/audit_summary.h"
#include "core/analysis/culprit.h"
#include "core/analysis/divergence.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope {
namespace {

/// Sorts a figure that does not exist after all that do.
constexpr double kAbsent = std::numeric_limits<double>::infinity();

/// Lower is worse.
struct Rank {
  bool finite;
  double sqnr_db;

  auto operator<=>(const Rank&) const = default;
};

Rank rank_of(const ErrorFigures& error) {
  return {error.new_non_finite == 0, error.sqnr_db.value_or(kAbsent)};
}

template <typename T>
std::vector<const T*> ranked(const std::vector<T>& items, auto rank) {
  std::vector<std::pair<Rank, const T*>> keyed;
  keyed.reserve(items.size());
  for (const T& item : items) keyed.emplace_back(rank(item), &item);
  std::ranges::sort(keyed);  // ties go by address, which keeps their order
  const auto order = std::views::values(keyed);
  return {order.begin(), order.end()};
}

/// The lowest of one figure over the outputs, and the output that has it.
struct Lowest {
  double value = kAbsent;
  const OutputResult* output = nullptr;
};

/// All that the verdict rests on.
struct Evidence {
  Lowest sqnr_db;
  Lowest slice_db;
  Lowest agreement;
  const OutputResult* non_finite = nullptr;  ///< the first output with new NaN or infinity
  const OutputResult* collapsed = nullptr;   ///< the first with a collapsed slice
  const OutputResult* unmeasured = nullptr;  ///< the first that differs and has no SQNR
};

Evidence gather(const std::vector<OutputResult>& outputs) {
  Evidence evidence;
  for (const OutputResult& output : outputs) {
    const auto lower = [&output](Lowest& lowest, std::optional<double> value) {
      if (value && *value < lowest.value) lowest = {*value, &output};
    };
    const auto note = [&output](const OutputResult*& first, bool found) {
      if (found && first == nullptr) first = &output;
    };
    lower(evidence.sqnr_db, output.error.sqnr_db);
    lower(evidence.agreement, output.agreement);
    if (output.worst_slice) lower(evidence.slice_db, output.worst_slice->sqnr_db);
    note(evidence.non_finite, output.error.new_non_finite > 0);
    note(evidence.collapsed, output.worst_slice && output.worst_slice->collapsed);
    note(evidence.unmeasured, !output.identical && !output.error.sqnr_db);
  }
  return evidence;
}

Status status_of(const Analysis& analysis, const Evidence& evidence) {
  if (analysis.outputs.empty()) return Status::degraded;
  if (std::ranges::all_of(analysis.outputs, &OutputResult::identical) && !dumps_differ(analysis))
    return Status::identical;
  if (evidence.non_finite || evidence.collapsed || evidence.agreement.value < kBrokenAgreement ||
      evidence.sqnr_db.value < kBrokenSqnrDb) {
    return Status::broken;
  }
  const bool agrees = evidence.agreement.output && evidence.agreement.value >= kFineAgreement &&
                      analysis.samples >= kSamplesToTrustAgreement;
  const bool close = !evidence.unmeasured && evidence.sqnr_db.value >= kFineSqnrDb &&
                     evidence.slice_db.value >= kFineSqnrDb;
  if (agrees || close) return Status::fine;
  // Only now do a layer's NaN and infinity count: a mask that overflows before Softmax is harmless.
  return first_non_finite_layer(analysis) ? Status::broken : Status::degraded;
}

std::string slice_of(const OutputResult& output) {
  const Slice slice = output.worst_slice.value_or(Slice{});
  return std::format("index {} on axis {} of output '{}'", slice.index, slice.axis, output.name);
}

/// What is wrong at the outputs, gravest first, and then their plain figures.
std::vector<std::string> output_clauses(const Analysis& analysis, const Evidence& evidence,
                                        Status status) {
  std::vector<std::string> clauses;
  if (const OutputResult* output = evidence.non_finite) {
    clauses.push_back(std::format("output '{}' has {}", output->name,
                                  counted(output->error.new_non_finite, "new non-finite value")));
  } else if (evidence.unmeasured) {
    clauses.push_back(std::format("output '{}' could not be measured", evidence.unmeasured->name));
  }
  if (evidence.collapsed) {
    clauses.push_back(slice_of(*evidence.collapsed) + " has collapsed to a constant");
  } else if (status != Status::fine && evidence.sqnr_db.value >= kFineSqnrDb &&
             evidence.slice_db.value < kFineSqnrDb) {
    clauses.push_back(slice_of(*evidence.slice_db.output) + " is at only " +
                      decibels(evidence.slice_db.value));
  }
  if (const auto& [value, output] = evidence.agreement; output) {
    clauses.push_back(std::format("{} is {} over {}", agreement_name(output->task), percent(value),
                                  counted(analysis.samples, "sample")));
  }
  // An SQNR over just the finite values would flatter an output that has lost the others.
  if (const auto& [value, output] = evidence.sqnr_db; output && !evidence.non_finite) {
    const std::string subject = analysis.outputs.size() == 1
                                    ? std::format("output '{}'", output->name)
                                    : std::format("the worst output, '{}',", output->name);
    clauses.push_back(subject + " has an SQNR of " + decibels(value));
  }
  return clauses;
}

/// "a", "a, and b", "a, b, and c"
std::string listed(std::vector<std::string> clauses) {
  if (clauses.size() > 1) clauses.back().insert(0, "and ");
  return join(clauses);
}

std::string_view opening(const Evidence& evidence, Status status) {
  if (status == Status::fine) return "The candidate is close to the reference";
  if (status == Status::degraded) return "The candidate departs from the reference";
  const bool agrees = evidence.agreement.output && evidence.agreement.value >= kFineAgreement;
  return agrees ? "The candidate gives the same answers here, but loses part of its output"
                : "The candidate's results are wrong";
}

std::string outcome(const Analysis& analysis, const Evidence& evidence, Status status) {
  if (analysis.outputs.empty()) return "No output could be compared.";
  if (status == Status::identical) {
    const bool finite = std::ranges::all_of(
        analysis.outputs, [](const OutputResult& output) { return output.error.non_finite == 0; });
    return std::format("Every output is the same, bit for bit, over {}.{}",
                       counted(analysis.samples, "sample"),
                       finite ? "" : " Both sides put out NaN or infinity, though.");
  }
  return std::format("{}: {}.", opening(evidence, status),
                     listed(output_clauses(analysis, evidence, status)));
}

std::string outcome(const Tuning& tuning) {
  return std::format("The goal '{}' is {}{}{}.", tuning.goal, tuning.met ? "met" : "not met",
                     tuning.figure ? std::format(", at {:.4g}", *tuning.figure) : "",
                     tuning.stopped.empty() ? "" : "; the search ended as " + tuning.stopped);
}

std::string accuracy_change(const Accuracy& accuracy) {
  const double before = accuracy.reference;
  const double after = accuracy.candidate;
  if (before == after) return std::format("Accuracy stays at {}.", percent(before));
  return std::format("Accuracy {} from {} to {}.", after < before ? "falls" : "rises",
                     percent(before), percent(after));
}

std::string summary_of(const Analysis& analysis, const Evidence& evidence, Status status) {
  std::vector<std::string> sentences = {outcome(analysis, evidence, status)};
  if (analysis.tuning) sentences.insert(sentences.begin(), outcome(*analysis.tuning));
  if (status == Status::degraded && evidence.agreement.output &&
      evidence.agreement.value >= kFineAgreement) {
    sentences.push_back(
        std::format("It takes {} samples to rely on that agreement.", kSamplesToTrustAgreement));
  }
  if (analysis.accuracy) sentences.push_back(accuracy_change(*analysis.accuracy));
  if (auto cause = describe_cause(analysis)) sentences.push_back(std::move(*cause));
  if (analysis.provenance.candidate.is_dump) {
    std::ranges::move(describe_device(analysis, status), std::back_inserter(sentences));
  } else if (status == Status::fine) {
    if (const LayerResult* layer = first_non_finite_layer(analysis)) {
      sentences.push_back(std::format(
          "NaN or infinity appears at layer '{}', but does not reach an output.", layer->tensor));
    }
  } else if (status != Status::identical && !analysis.tuning) {
    if (auto culprit = describe_culprit(analysis)) sentences.push_back(std::move(*culprit));
  }
  return join(sentences, " ");
}

/// A reshape passes its input's quantizer once more, and so shows that layer's error as its own.
bool repeats_its_input(const LayerResult& layer, const LayerResult& input) {
  constexpr double kSameDb = 0.5;
  constexpr auto kMovers = std::to_array<std::string_view>(
      {"Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "Dropout"});
  return std::ranges::count(kMovers, layer.op_type) > 0 && layer.isolated && input.isolated &&
         layer.isolated->sqnr_db.value_or(kAbsent) >
             input.isolated->sqnr_db.value_or(kAbsent) - kSameDb;
}

}  // namespace

void judge(Analysis& analysis) {
  if (analysis.target && analysis.samples == 0) {
    analysis.verdict = {Status::unmeasured, audit_summary(analysis)};
    return;
  }
  analysis.first_divergence.reset();
  if (const LayerResult* layer = first_divergent_layer(analysis))
    analysis.first_divergence = layer->tensor;

  const Evidence evidence = gather(analysis.outputs);
  Status status = status_of(analysis, evidence);
  if (status <= Status::fine && !analysis.gaps.empty()) status = Status::inconclusive;
  analysis.verdict = {status, summary_of(analysis, evidence, status)};
  if (!analysis.target) return;
  std::string& summary = analysis.verdict.summary;
  summary = is_audit(analysis) ? audit_summary(analysis) : summary + " " + audit_summary(analysis);
}

std::vector<const LayerResult*> rank_layers(const Analysis& analysis) {
  std::vector<const LayerResult*> order = ranked(analysis.layers, [](const LayerResult& layer) {
    return rank_of(layer.isolated.value_or(layer.accumulated));
  });
  std::map<std::string_view, const LayerResult*> by_tensor;
  for (const LayerResult& layer : analysis.layers) by_tensor.emplace(layer.tensor, &layer);
  std::ranges::stable_partition(order, [&](const LayerResult* layer) {
    const auto input = layer->inputs.empty() ? by_tensor.end() : by_tensor.find(layer->inputs[0]);
    return input == by_tensor.end() || !repeats_its_input(*layer, *input->second);
  });
  return order;
}

const LayerResult* prime_suspect(const Analysis& analysis) {
  if (analysis.layers.empty()) return nullptr;
  // In a dump, the layers after a fault may look worse than the one that has it.
  const auto faulty = std::ranges::find_if(analysis.layers, [&](const LayerResult& layer) {
    return layer.dumped && layer.tensor == analysis.first_divergence;
  });
  return faulty == analysis.layers.end() ? rank_layers(analysis).front() : &*faulty;
}

std::optional<double> median_channel_db(const WeightResult& weight) {
  if (!weight.distribution.channels) return std::nullopt;
  std::vector<float> channels = weight.distribution.channels->error.sqnr_db;
  std::erase_if(channels, [](float sqnr_db) { return std::isnan(sqnr_db); });
  if (channels.empty()) return std::nullopt;
  const auto median = channels.begin() + (std::ssize(channels) - 1) / 2;
  std::ranges::nth_element(channels, median);
  return *median;
}

std::vector<const WeightResult*> rank_weights(const Analysis& analysis) {
  return ranked(analysis.weights, [](const WeightResult& weight) {
    Rank rank = rank_of(weight.error);
    rank.sqnr_db = std::min(rank.sqnr_db, median_channel_db(weight).value_or(kAbsent));
    return rank;
  });
}

std::vector<const OutputResult*> rank_outputs(const Analysis& analysis) {
  return ranked(analysis.outputs, [](const OutputResult& output) { return rank_of(output.error); });
}

}  // namespace quantscope
