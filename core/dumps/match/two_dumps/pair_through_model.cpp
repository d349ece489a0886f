#include "core/dumps/match/two_dumps/pair_through_model.h"

#include "core/dumps/match/dump_search.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/replay/dump_rows.h"

namespace quantscope::dumps {
namespace {

DumpReading reading_of_step(const StepFile& file) {
  return {file.dumped->key, file.reading.type, file.reading.layout, file.reading.encoding};
}

/// Two fits of one scale are never exactly equal. If both dumps use the same scales, a fitted one
/// is replaced by the other side's, so that their codes can be compared bit for bit.
void share_scales(const DumpAlignment& reference, const DumpAlignment& candidate,
                  const std::vector<size_t>& steps, std::vector<DumpPair>& pairs) {
  std::vector<bool> alike;
  for (const DumpPair& pair : pairs) {
    if (!pair.reference.encoding || !pair.candidate.encoding) continue;
    alike.push_back(much_the_same(*pair.reference.encoding, *pair.candidate.encoding));
  }
  const bool starts_alike = std::ranges::find(alike, false) - alike.begin() >= kPairsToShareScales;
  if (!starts_alike && 2 * std::ranges::count(alike, true) < std::ssize(alike)) return;
  for (size_t i = 0; i < pairs.size(); ++i) {
    std::optional<Encoding>& first = pairs[i].reference.encoding;
    std::optional<Encoding>& second = pairs[i].candidate.encoding;
    if (!first || !second || bits_of(first->type) != bits_of(second->type)) continue;
    if (candidate.files[steps[i]].value().is_fitted) {
      second = as_type(*first, second->type);
    } else if (reference.files[steps[i]].value().is_fitted) {
      first = as_type(*second, first->type);
    }
  }
}

}  // namespace

DumpPairs pair_through_model(const SteppedModel& model, const DumpAlignment& reference,
                             const DumpAlignment& candidate) {
  std::vector<bool> in_both;
  for (size_t step = 0; step < model.size(); ++step)
    in_both.push_back(reference.files[step] && candidate.files[step]);
  const DumpRows rows(model, in_both);

  DumpPairs result{.notes = rows.notes()};
  std::vector<size_t> steps;
  for (size_t step = 0; step < model.size(); ++step) {
    if (!rows.is_row(step)) continue;
    const StepFile& first = reference.files[step].value();
    const StepFile& second = candidate.files[step].value();
    DumpPair& pair =
        result.pairs.emplace_back(rows.describe(step, candidate), reading_of_step(first),
                                  reading_of_step(second), candidate.channel_axes[step]);
    DumpMatch& match = pair.row.dumped.value();
    match.confidence = std::min(match.confidence, first.described.confidence);
    steps.push_back(step);
  }
  share_scales(reference, candidate, steps, result.pairs);
  for (size_t step = 0; step < model.size(); ++step) {
    if (model[step].outputs.empty()) continue;
    const std::optional<size_t> holder = rows.holder_of(step);
    const auto row = std::ranges::find(steps, holder);
    if (row == steps.end()) {
      std::ranges::copy(model[step].outputs, std::back_inserter(result.missing_outputs));
    } else {
      result.pairs[static_cast<size_t>(row - steps.begin())].is_output = true;
    }
  }

  for (const Side side : {Side::reference, Side::candidate}) {
    const DumpAlignment& alignment = side == Side::reference ? reference : candidate;
    for (const Unmatched& file : alignment.unchecked)
      result.unchecked.push_back({side, file.name, file.reason});
    for (const std::vector<Unmatched>& files : {alignment.unpaired, rows.spare_files(alignment)}) {
      for (const Unmatched& file : files)
        result.unmatched.push_back({side, file.name, file.reason});
    }
  }
  return result;
}

}  // namespace quantscope::dumps
