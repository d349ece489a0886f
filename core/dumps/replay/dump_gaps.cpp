#include "core/dumps/replay/dump_gaps.h"

#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/samples/remarks.h"

namespace quantscope::dumps {
namespace {

/// "'a.npy' (it is cut short) and 2 more files"
std::string first_of(std::span<const Unmatched> files) {
  std::string text = std::format("'{}' ({})", files[0].name, files[0].reason);
  return files.size() == 1 ? text : text + " and " + counted(files.size() - 1, "more file");
}

}  // namespace

void report_skipped(const Dump& dump, Side side, Analysis& analysis) {
  std::vector<Unmatched> lost;
  std::vector<std::string> runs;
  for (const auto& [path, reason, kind] : dump.skipped) {
    analysis.unmatched.push_back({side, path, reason});
    if (kind == SkippedFile::Kind::lost) lost.push_back(analysis.unmatched.back());
    if (kind == SkippedFile::Kind::other_run) runs.push_back(path);
  }
  const std::string_view subject = side == Side::reference ? "The reference dump" : "The dump";
  if (!lost.empty()) {
    analysis.gaps.push_back(
        {kPartialDump, std::format("{} was only partly read: {}.", subject, first_of(lost)),
         "Copy or dump it again, or move what is no part of it out of its folder."});
  }
  if (!runs.empty()) {
    analysis.gaps.push_back(
        {kPartialDump,
         std::format("{} has other runs that were not read: {}.", subject, first_few(runs)),
         "Name the run that you mean, or compare each in turn."});
  }
}

void report_incomplete(std::span<const Unmatched> files, Analysis& analysis) {
  if (files.empty()) return;
  analysis.gaps.push_back(
      {kPartialDump,
       std::format("Some tensors were not checked in every sample: {}.", first_of(files)),
       "Copy or dump those samples again."});
}

void report_unchecked(std::span<const Unmatched> files, Analysis& analysis) {
  if (files.empty()) return;
  analysis.gaps.push_back(
      {kPartialDump,
       std::format("{} could not be paired, and a fault may lie there: {}.",
                   counted(files.size(), "file"), first_of(files)),
       "Dump damaged files again, and pair the others or set them aside with --map."});
}

void report_missing_outputs(std::span<const std::string> names, Analysis& analysis) {
  if (names.empty()) return;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    analysis.outputs.push_back({.name = name});
    quoted.push_back("'" + name + "'");
  }
  analysis.gaps.push_back(
      {kPartialDump,
       std::format("The dump has no file for the output{} {}, so the last layers were not checked.",
                   names.size() == 1 ? "" : "s", first_few(quoted)),
       "Add the device's outputs to the dump."});
}

void report_unread_samples(const Dump& dump, size_t read, std::string_view reason,
                           Analysis& analysis) {
  if (read >= dump.samples.size()) return;
  analysis.gaps.push_back(
      {kPartialDump,
       std::format("Only {} of the dump's {} samples {} compared, as {}.", read,
                   dump.samples.size(), read == 1 ? "was" : "were", reason),
       "Give both sides every sample, or keep to the first ones with --samples."});
}

void report_fitted_outputs(Analysis& analysis) {
  std::vector<std::string> names;
  for (const OutputResult& output : analysis.outputs) {
    const auto is_its_fitted_file = [&](const LayerResult& layer) {
      return layer.dumped && layer.candidate_tensor == output.candidate_name &&
             layer.dumped->basis.find(kFittedScale) != std::string::npos;
    };
    const bool is_ranking =
        output.task == Task::classification || output.task == Task::segmentation;
    if (output.is_main && !is_ranking && std::ranges::any_of(analysis.layers, is_its_fitted_file))
      names.push_back("'" + output.name + "'");
  }
  if (names.empty()) return;
  analysis.gaps.push_back(
      {kPartialDump,
       std::format("The dump has no scale for {}, and a fitted scale would hide a wrong gain.",
                   first_few(names)),
       "Compare with the quantized model, or give the scales with --side-file or --map."});
}

void report_other_input(const LayerResult& input, Analysis& analysis) {
  const std::optional<double> sqnr_db = input.accumulated.sqnr_db;
  analysis.gaps.push_back(
      {kWrongInputs,
       std::format("The two sides saw different inputs: '{}' {} already.", input.tensor,
                   sqnr_db ? "is at " + decibels(*sqnr_db) : "differs"),
       "Run both on the same data, with the same preprocessing."});
}

}  // namespace quantscope::dumps
