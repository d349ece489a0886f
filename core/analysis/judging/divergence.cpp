#include "core/analysis/judging/divergence.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/judging/culprit.h"
#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

/// Rounding lowers the SQNR by a few dB a layer. A fault lowers it by more than this at once.
constexpr double kSuddenDropDb = 8;
/// Two correct integer kernels with the same inputs stay within so many codes of each other.
constexpr uint64_t kRoundingCodes = 2;

bool is_input(const LayerResult& layer) { return layer.op_type == "Input"; }

bool is_divergent(const ErrorFigures& error) {
  return error.new_non_finite > 0 || error.sqnr_db.value_or(kMaxSqnrDb) < kDivergentSqnrDb;
}

bool fails_replay(const LayerResult& layer) { return layer.replay && layer.replay->diverges; }

std::string describe_codes(const LayerResult& layer, const CodeDifferences& differences) {
  std::string text = std::format(
      "{} is the first that differs: in {} of {}, by up to {}",
      (is_input(layer) ? "The input " : "Layer ") + label_of(layer), differences.differing,
      counted(layer.accumulated.elements, "element"), counted(differences.largest, "code"));
  if (!differences.first.empty()) text += ", first at " + tensor::describe(differences.first[0].at);
  return text + ".";
}

/// `lowest_db` is that of the layers before it.
bool drops_suddenly(const LayerResult& layer, double lowest_db) {
  const ErrorFigures& error = layer.accumulated;
  return is_divergent(error) && (error.new_non_finite > 0 ||
                                 error.sqnr_db.value_or(lowest_db) < lowest_db - kSuddenDropDb);
}

bool is_beyond_rounding(const LayerResult& layer) {
  return layer.code_differences && layer.code_differences->largest > kRoundingCodes;
}

/// The first layer whose codes differ, if that cannot be rounding which added up: that starts
/// with a code or two, and has reached most elements by the time that it is larger.
const LayerResult* first_with_wrong_codes(const Analysis& analysis) {
  const std::vector<LayerResult>& layers = analysis.layers;
  const auto first = std::ranges::find_if(layers, differs);
  if (first == layers.end() || is_input(*first) || !is_beyond_rounding(*first)) return nullptr;
  const bool has_order = std::ranges::count(analysis.warnings, kUnknownOrder) == 0;
  const auto may_be_the_start = [](const LayerResult& layer) {
    return differs(layer) && (is_input(layer) || !is_beyond_rounding(layer));
  };
  const bool is_sparse =
      10 * first->code_differences.value().differing < first->accumulated.elements;
  if (is_sparse) return &*first;
  if (!has_order && std::ranges::any_of(layers, may_be_the_start)) return nullptr;
  const bool follows_exact_layer =
      std::any_of(layers.begin(), has_order ? first : layers.end(),
                  [](const LayerResult& layer) { return !is_input(layer) && !differs(layer); });
  return follows_exact_layer ? &*first : nullptr;
}

std::vector<std::string> describe_faults(std::span<const LayerResult* const> faulty) {
  const LayerResult& layer = *faulty.front();
  std::vector<std::string> lines;
  if (layer.replay) {
    lines.push_back(std::format(
        "Layer {} is the first to go wrong: on {}, the model gives another result. {}",
        label_of(layer), layer.inputs.empty() ? "the given inputs" : "the device's own inputs",
        layer.replay->fault));
  } else {
    lines.push_back(std::format("The two sides part at layer {}, which falls to {}.",
                                label_of(layer),
                                decibels(layer.accumulated.sqnr_db.value_or(-kMaxSqnrDb))));
  }
  if (const size_t others = faulty.size() - 1; others > 0)
    lines.push_back(counted(others, "later layer") +
                    (others == 1 ? " diverges too." : " diverge too."));
  return lines;
}

std::vector<std::string> describe_checks(const Analysis& analysis, bool has_replays) {
  if (!has_replays && dumps_differ(analysis))
    return {"No layer stands out; with --model and the inputs, a replay would check each."};
  const auto is_checked = [&](const LayerResult& layer) {
    return !has_replays || (!is_input(layer) && (layer.replay || !differs(layer)));
  };
  const std::string layers = counted(std::ranges::count_if(analysis.layers, is_checked), "layer");
  const std::string samples = counted(analysis.samples, "sample");
  const std::string_view how =
      has_replays ? "its replay on the device's own inputs, but for rounding" : "exactly";
  std::vector<std::string> lines = {
      has_gap(analysis, kPartialDump)
          ? std::format("What could be checked ({}) matches {}.", layers, how)
          : std::format("Every layer matches {} ({} checked in {}).", how, layers, samples)};
  const auto is_covered = [](const Unmatched& layer) {
    return layer.reason.find(kMeasuredAsPartOf) != std::string::npos;
  };
  if (const auto covered = std::ranges::count_if(analysis.unmatched, is_covered); covered > 0) {
    lines.push_back(std::format(
        "{} without a file {} checked only as part of later ones, which can hide a small fault.",
        counted(covered, "layer"), covered == 1 ? "was" : "were"));
  }
  const auto is_fitted_output = [&](const LayerResult& layer) {
    return layer.dumped && layer.dumped->basis.find(kFittedScale) != std::string::npos &&
           std::ranges::count(analysis.outputs, layer.candidate_tensor,
                              &OutputResult::candidate_name) > 0;
  };
  if (has_replays && std::ranges::any_of(analysis.layers, is_fitted_output)) {
    lines.emplace_back(
        "The output's scale was fitted, so a wrong scale in the last layers was not checked for.");
  }
  return lines;
}

}  // namespace

const LayerResult* first_divergent_layer(const Analysis& analysis) {
  double lowest_db = kMaxSqnrDb;
  for (const LayerResult& layer : analysis.layers) {
    bool diverges = false;
    if (layer.code_differences) {
      diverges = layer.code_differences->differing > 0;
    } else if (layer.replay) {
      // A replay starts from the device's own values, so it is valid even if the inputs differ.
      diverges = layer.replay->diverges && !is_input(layer);
    } else if (analysis.provenance.reference.is_dump) {
      diverges = drops_suddenly(layer, lowest_db);
    } else if (!analysis.provenance.candidate.is_dump) {
      diverges = layer.isolated && is_divergent(*layer.isolated);
    }
    if (diverges) return &layer;
    lowest_db = std::min(lowest_db, layer.accumulated.sqnr_db.value_or(lowest_db));
  }
  return nullptr;
}

std::vector<const LayerResult*> find_faulty_layers(const Analysis& analysis) {
  const bool has_two_dumps = analysis.provenance.reference.is_dump;
  const LayerResult* wrong_codes = has_two_dumps ? first_with_wrong_codes(analysis) : nullptr;
  std::vector<const LayerResult*> faulty;
  double lowest_db = kMaxSqnrDb;
  for (const LayerResult& layer : analysis.layers) {
    bool is_faulty = fails_replay(layer);
    // Without a replay, the layers after a fault cannot be judged.
    if (!layer.replay && has_two_dumps && faulty.empty()) {
      const bool may_be_rounding = layer.code_differences && !is_beyond_rounding(layer);
      is_faulty = &layer == wrong_codes || (!may_be_rounding && drops_suddenly(layer, lowest_db));
    }
    if (is_faulty && !is_input(layer)) faulty.push_back(&layer);
    lowest_db = std::min(lowest_db, layer.accumulated.sqnr_db.value_or(lowest_db));
  }
  return faulty;
}

size_t count_faulty_layers(const Analysis& analysis) {
  if (analysis.provenance.candidate.is_dump) return find_faulty_layers(analysis).size();
  return static_cast<size_t>(std::ranges::count_if(analysis.layers, [](const LayerResult& layer) {
    return layer.isolated && is_divergent(*layer.isolated);
  }));
}

bool is_other_input(const LayerResult& input) {
  if (const std::optional<CodeDifferences>& codes = input.code_differences) {
    // Indices have no scale, and are right or wrong.
    const bool is_quantized = input.distribution.storage.has_value();
    return codes->largest > (is_quantized ? 1 : 0);
  }
  return differs(input) && input.accumulated.sqnr_db.value_or(0) < kSameInputDb;
}

bool may_have_other_input(const LayerResult& layer) {
  constexpr double kWidespread = 0.25;
  return layer.inputs.empty() && fails_replay(layer) && layer.replay->unexplained > kWidespread;
}

bool differs(const LayerResult& layer) {
  const ErrorFigures& error = layer.accumulated;
  return error.max_abs.value_or(0) > 0 || error.mismatches > 0 || error.new_non_finite > 0;
}

bool dumps_differ(const Analysis& analysis) {
  return analysis.provenance.reference.is_dump && std::ranges::any_of(analysis.layers, differs);
}

std::vector<std::string> describe_device(const Analysis& analysis, Status status) {
  std::vector<std::string> lines;
  const LayerResult* first = first_divergent_layer(analysis);
  if (first && first->code_differences)
    lines.push_back(describe_codes(*first, *first->code_differences));
  if (const std::vector<const LayerResult*> faulty = find_faulty_layers(analysis);
      !faulty.empty()) {
    const bool is_described = !lines.empty() && first == faulty[0] && !first->replay;
    if (!is_described) std::ranges::move(describe_faults(faulty), std::back_inserter(lines));
    return lines;
  }
  const bool has_replays = std::ranges::any_of(
      analysis.layers, [](const LayerResult& layer) { return layer.replay && !is_input(layer); });
  std::ranges::move(describe_checks(analysis, has_replays), std::back_inserter(lines));
  const bool is_cleared = (has_replays || !dumps_differ(analysis)) &&
                          !has_gap(analysis, kPartialDump) && !has_gap(analysis, kWrongInputs);
  if (!is_cleared) return lines;
  const bool is_close = status < Status::degraded;
  if (!is_close) {
    lines.emplace_back("So the difference is quantization error that adds up.");
    if (auto culprit = describe_culprit(analysis)) lines.push_back(std::move(*culprit));
  }
  lines.push_back(
      std::format("If the application's results on {} are {}, the fault lies in the host's pre- or "
                  "post-processing.",
                  analysis.samples == 1 ? "this sample" : "these samples",
                  is_close ? "wrong" : "worse than this"));
  return lines;
}

}  // namespace quantscope::inline analysis
