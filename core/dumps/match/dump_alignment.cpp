#include "core/dumps/match/dump_alignment.h"

#include <cmath>
#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/dumps/match/by_place.h"
#include "core/dumps/match/dump_inputs.h"
#include "core/dumps/match/operand_refit.h"
#include "core/dumps/match/rescaled_files.h"
#include "core/dumps/match/scale_evidence.h"
#include "core/dumps/match/thresholds.h"
#include "core/dumps/match/unpaired_files.h"
#include "core/graph/operators.h"

namespace quantscope::dumps {
namespace {

using Basis = StepPair::Basis;

std::vector<Expected> run_reference(const Pairing& pairing, Progress& progress) {
  std::vector<Expected> reference_run;
  for (Walk walk(pairing.model, pairing.inputs); !walk.done();) {
    progress.report("Running the reference", walk.step(), pairing.model.size());
    Tensor values = walk.compute();
    reference_run.emplace_back(pairing.model[walk.step()], values);
    walk.advance(std::move(values));
  }
  return reference_run;
}

MatchMethod method_of(const StepPair& pair, const DumpTensor& dumped) {
  switch (pair.basis) {
    case Basis::map: return MatchMethod::map;
    case Basis::name: return dumped.from_map ? MatchMethod::map : MatchMethod::name;
    case Basis::values: return MatchMethod::value;
    case Basis::readers:
    case Basis::elimination: break;
  }
  return MatchMethod::structure;
}

std::string_view scale_clause(ScaleSource source) {
  switch (source) {
    case ScaleSource::none: break;
    case ScaleSource::fitted: return kFittedScale;
    case ScaleSource::model: return "; the scale is the model's";
    case ScaleSource::vendor: return "; the scale is the vendor's";
    case ScaleSource::user: return "; the scale is the map's";
  }
  return "";
}

/// How sure the pair is, as a rank rather than a probability, and why.
std::pair<double, std::string> confidence_and_basis(const StepPair& pair, const DumpTensor& dumped,
                                                    bool is_taken_input) {
  const Match& match = pair.match;
  const bool agrees = match.is_convincing() || match.fit.is_tight();
  const std::string values = is_taken_input ? ""
                             : agrees       ? ", and its values agree"
                                            : ", though its values do not agree";
  switch (pair.basis) {
    case Basis::map: return {1, "the given map" + values};
    case Basis::name:
      return {agrees || is_taken_input ? 1 : 0.8,
              (dumped.from_map ? "the vendor's map" : "its name") + values};
    case Basis::values: break;
    case Basis::readers: return {0.9, "its place: the next layers' files follow from it"};
    case Basis::elimination: return {0.6, "its place: no other file or layer of its size is left"};
  }
  const double closeness = match.fit.is_tight() ? 1 : 0.5 + match.fit.explained / 2;
  const double confidence = 0.99 * closeness * (1 - std::exp(-match.evidence() / 8));
  return {std::round(100 * confidence) / 100,
          match.fit.is_tight() ? "its values, to within one code" : "its values"};
}

std::string layout_name(const Reading& reading, const DumpTensor& dumped,
                        std::optional<size_t> channel_axis) {
  if (reading.layout.name != "ND") return reading.layout.name;
  if (dumped.restored) return dumped.layout;
  return reading.layout.shape.size() == 4 && channel_axis == 1 ? "NCHW" : "ND";
}

void add_tolerances(const Step& step, const Match& match, StepFile& file) {
  if (!file.is_fitted) return;
  file.scale_tolerance =
      is_linear(step.op_type()) ? kLinearScaleTolerance : kNonlinearScaleTolerance;
  const Encoding& taken = match.reading.encoding.value();
  if (!match.first_fitted || !is_correction(*match.first_fitted, taken)) return;
  // Among few elements the first fit is itself imprecise.
  const double margin = element_count(match.reading.layout.shape) < kFewestToFitWell ? 2 : 1;
  file.scale_tolerance += margin * std::abs(1 - match.first_fitted->scales[0] / taken.scales[0]);
  file.zero_point_tolerance = std::abs(match.first_fitted->zero_points[0] - taken.zero_points[0]);
}

/// A device may choose its own scales. One that keeps the model's should keep them all.
void mark_departures(const SteppedModel& model, DumpAlignment& alignment) {
  std::vector<size_t> departing;
  size_t keeping = 0;
  for (size_t step = 0; step < model.size(); ++step) {
    const std::optional<StepFile>& file = alignment.files[step];
    const std::optional<Encoding>& encoding = model[step].encoding;
    if (!file || !file->reading.encoding || !encoding) continue;
    if (much_the_same(*file->reading.encoding, *encoding)) {
      ++keeping;
    } else if (bits_of(file->reading.encoding->type) == bits_of(encoding->type)) {
      departing.push_back(step);
    }
  }
  if (keeping < kFewestKeptToBlameScale || keeping < departing.size()) return;
  for (const size_t step : departing)
    alignment.files[step].value().departs_from = model[step].encoding;
}

/// The share of elements that are off in the first layer with a file, as behind other inputs.
double wrong_at_start(const Pairing& pairing) {
  for (size_t step = 0; step < pairing.pairs.size(); ++step) {
    const std::optional<StepPair>& pair = pairing.pairs[step];
    if (!pair || pairing.model[step].is_input() || pairing.model[step].rearranges()) continue;
    return pair->match.is_convincing() ? pair->match.fit.far : 1;
  }
  return 1;
}

DumpAlignment alignment_of(Pairing& pairing, const DumpWalk& walk,
                           const std::vector<Expected>& reference_run, bool has_data) {
  const SteppedModel& model = pairing.model;
  DumpAlignment alignment{.files = std::vector<std::optional<StepFile>>(model.size()),
                          .inputs = pairing.inputs};
  alignment.shapes = pairing.shapes;
  alignment.channel_axes = pairing.channel_axes;
  const std::vector<ScaleEvidence> evidence = weigh_scales(pairing, has_data);
  for (size_t step = 0; step < model.size(); ++step) {
    const std::optional<StepPair>& pair = pairing.pairs[step];
    if (!pair) continue;
    const DumpTensor& dumped = pairing.dumped(pair->match.file);
    const Reading& reading = pair->match.reading;
    auto [confidence, basis] =
        confidence_and_basis(*pair, dumped, !has_data && model[step].is_input());
    alignment.files[step] = {
        .dumped = &dumped,
        .reading = reading,
        .is_fitted = pair->match.scale_source == ScaleSource::fitted,
        .evidence = evidence[step],
        .listed = pairing.search.listed(pair->match.file, model[step]),
        .is_rescaled = pair->gains.has_value(),
        .method = method_of(*pair, dumped),
        .described = {.type = std::string(name_of(reading.type)),
                      .layout = layout_name(reading, dumped, alignment.channel_axes[step]),
                      .confidence = confidence,
                      .basis = basis.append(scale_clause(pair->match.scale_source))}};
    if (pair->gains) alignment.files[step]->described.basis += "; its channels are rescaled";
    add_tolerances(model[step], pair->match, *alignment.files[step]);
  }
  const auto count_pairs = [&](auto condition) {
    return std::ranges::count_if(pairing.pairs, condition);
  };
  alignment.is_quantized = kQuantizedFileOneIn * count_pairs([](const auto& pair) {
                             return pair && pair->match.is_quantized;
                           }) >
                           count_pairs([](const auto& pair) { return pair.has_value(); });
  mark_departures(model, alignment);
  list_unpaired(pairing, walk, reference_run, alignment);
  return alignment;
}

DumpAlignment pair_all(Pairing& pairing, bool has_data, Progress& progress) {
  std::vector<Expected> reference_run = run_reference(pairing, progress);
  for (const Expected& expected : reference_run) pairing.shapes.push_back(expected.shape);
  pairing.channel_axes = pairing.model.channel_axes(pairing.shapes);
  DumpWalk walk(pairing, reference_run, progress);
  walk.run(0);
  if (!has_data && correct_input_scales(pairing)) {
    reference_run = run_reference(pairing, progress);
    walk.run(0);
  }
  // Each round rules gains out for some more steps, so it ends.
  for (std::vector<size_t> steps; !(steps = unconfirmed_gains(pairing)).empty();) {
    pairing.without_gains.insert(steps.begin(), steps.end());
    walk.run(steps.front());
  }
  pair_by_place(pairing, walk, reference_run);
  return alignment_of(pairing, walk, reference_run, has_data);
}

}  // namespace

DumpAlignment align_dump(const SteppedModel& model, std::span<const InputSpec> inputs,
                         const Dump& dump, const DumpMap& map, const TensorMap* data,
                         Progress& progress) {
  std::optional<DumpAlignment> on_data;
  double wrong_on_data = 1;
  if (data) {
    Pairing pairing(model, dump, map);
    pairing.inputs = *data;
    on_data = pair_all(pairing, true, progress);
    on_data->wrong_on_data = wrong_on_data = wrong_at_start(pairing);
    if (wrong_on_data < kFewWrongAtStart) return std::move(*on_data);
  }
  // The device may have had other inputs than the data, and dumped them.
  Pairing pairing(model, dump, map);
  progress.report("Looking for the input", 0, 0);
  try {
    take_inputs_from_dump(pairing, inputs, dump.path);
  } catch (const NoInputInDump&) {
    if (on_data) return std::move(*on_data);
    throw;
  }
  DumpAlignment on_its_own = pair_all(pairing, false, progress);
  on_its_own.wrong_on_data = wrong_on_data;
  const bool is_better = !on_data || (wrong_at_start(pairing) < wrong_on_data / 2 &&
                                      on_its_own.shapes == on_data->shapes);
  return is_better ? std::move(on_its_own) : std::move(*on_data);
}

}  // namespace quantscope::dumps
