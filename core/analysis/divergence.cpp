#include "core/analysis/divergence.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "core/analysis/culprit.h"
#include "core/analysis/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"

namespace quantscope {
namespace {

/// Rounding wears the SQNR down by a few dB a layer; a fault takes more than this at once.
constexpr double kSuddenDropDb = 8;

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
  if (!differences.first.empty()) text += ", first at " + describe(differences.first[0].at);
  return text + ".";
}

std::vector<std::string> describe_divergence(const Analysis& analysis, const LayerResult& layer) {
  if (layer.code_differences) return {describe_codes(layer, *layer.code_differences)};
  if (!layer.replay) {
    return {std::format("The two sides part at layer {}, which falls to {}.", label_of(layer),
                        decibels(layer.accumulated.sqnr_db.value_or(-kMaxSqnrDb))),
            "With --model, a replay would tell whether that is a fault."};
  }
  std::vector<std::string> sentences = {
      std::format("Layer {} is the first to go wrong: on the device's own inputs, the model gives "
                  "another result.",
                  label_of(layer)),
      layer.replay->fault};
  if (layer.inputs.empty()) {
    sentences.emplace_back(
        "No file was paired with the input, so the two sides may have seen different inputs: check "
        "that "
        "first.");
  }
  const auto others =
      static_cast<size_t>(std::ranges::count_if(analysis.layers,
                                                [](const LayerResult& each) {
                                                  return fails_replay(each) && !is_input(each);
                                                }) -
                          1);
  if (others > 0)
    sentences.push_back(std::format(
        "{} too.", counted(others, "later layer") + (others == 1 ? " diverges" : " diverge")));
  return sentences;
}

std::string describe_match(const Analysis& analysis) {
  const auto is_replayed = [](const LayerResult& layer) {
    return layer.replay && !is_input(layer);
  };
  const auto count = std::ranges::count_if(analysis.layers, is_replayed);
  if (count > 0) {
    return std::format(
        "Every layer matches its replay on the device's own inputs, but for rounding ({} checked).",
        counted(count, "layer"));
  }
  return dumps_differ(analysis) ? "No layer stands out; with --model, a replay would check each."
                                : std::format("Every layer matches exactly ({} checked).",
                                              counted(analysis.layers.size(), "layer"));
}

/// One that the reference computed for the device, from the dump's last tensors.
const OutputResult* undumped_output(const Analysis& analysis) {
  const auto found = std::ranges::find(analysis.outputs, "", &OutputResult::candidate_name);
  return found == analysis.outputs.end() || analysis.layers.empty() ? nullptr : &*found;
}

}  // namespace

const LayerResult* first_divergent_layer(const Analysis& analysis) {
  double lowest_db = kMaxSqnrDb;
  for (const LayerResult& layer : analysis.layers) {
    const double sqnr_db = layer.accumulated.sqnr_db.value_or(lowest_db);
    bool diverges = false;
    if (layer.code_differences) {
      diverges = layer.code_differences->differing > 0;
    } else if (layer.replay) {
      // Behind other inputs, a replay is as good as ever.
      diverges = layer.replay->diverges && !is_input(layer);
    } else if (analysis.provenance.reference.is_dump) {
      diverges = is_divergent(layer.accumulated) &&
                 (layer.accumulated.new_non_finite > 0 || sqnr_db < lowest_db - kSuddenDropDb);
    } else if (!analysis.provenance.candidate.is_dump) {
      diverges = layer.isolated && is_divergent(*layer.isolated);
    }
    if (diverges) return &layer;
    lowest_db = std::min(lowest_db, sqnr_db);
  }
  return nullptr;
}

size_t count_faulty_layers(const Analysis& analysis) {
  return std::ranges::count_if(analysis.layers,
                               [](auto& l) { return fails_replay(l) && !is_input(l); });
}

bool dumps_differ(const Analysis& analysis) {
  return analysis.provenance.reference.is_dump &&
         std::ranges::any_of(analysis.layers, [](const LayerResult& layer) {
           const ErrorFigures& error = layer.accumulated;
           return error.max_abs.value_or(0) > 0 || error.mismatches > 0 || error.new_non_finite > 0;
         });
}

std::vector<std::string> describe_device(const Analysis& analysis, Status status) {
  std::vector<std::string> sentences;
  const auto input = std::ranges::find_if(analysis.layers, [](const LayerResult& layer) {
    return is_input(layer) && fails_replay(layer);
  });
  const bool has_other_input = input != analysis.layers.end();
  if (has_other_input) {
    sentences.push_back(
        std::format("The two sides saw different inputs: '{}' is at {} already. Mend the data or "
                    "its preprocessing first.",
                    input->tensor, decibels(input->accumulated.sqnr_db.value_or(-kMaxSqnrDb))));
  }
  const auto puzzling = static_cast<size_t>(
      std::ranges::count(analysis.unmatched, kPuzzlingFile, &Unmatched::reason));
  const std::string doubt =
      std::format("But {} could not be paired: see --map.", counted(puzzling, "file"));
  if (const LayerResult* layer = first_divergent_layer(analysis)) {
    std::ranges::move(describe_divergence(analysis, *layer), std::back_inserter(sentences));
    if (4 * puzzling > analysis.map.size())
      sentences.push_back(doubt + " The fault may lie earlier.");
    return sentences;
  }
  sentences.push_back(describe_match(analysis));
  const OutputResult* undumped = undumped_output(analysis);
  if (undumped) {
    sentences.push_back(std::format("But the dump ends at '{}', short of the output '{}'.",
                                    analysis.layers.back().tensor, undumped->name));
  }
  if (puzzling > 0) sentences.push_back(doubt + " A fault may lie there.");
  if (20 * puzzling > analysis.map.size()) return sentences;
  const bool is_checked =
      !dumps_differ(analysis) || std::ranges::any_of(analysis.layers, [](const LayerResult& layer) {
        return layer.replay.has_value();
      });
  if (has_other_input || !is_checked) return sentences;
  const bool is_close = status == Status::fine || status == Status::identical;
  if (!is_close) {
    sentences.emplace_back("So the difference is quantization error that adds up.");
    if (auto culprit = describe_culprit(analysis)) sentences.push_back(std::move(*culprit));
  }
  sentences.push_back(std::format(
      "If the application's results are {}, the fault lies {}in the host's pre- or "
      "post-processing.",
      is_close ? "wrong" : "worse than this", undumped ? "in the layers after that, or " : ""));
  return sentences;
}

}  // namespace quantscope
