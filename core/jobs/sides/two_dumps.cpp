#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/base/error.h"
#include "core/dumps/formats/runs.h"
#include "core/dumps/match/code_fit.h"
#include "core/dumps/match/dump_inputs.h"
#include "core/dumps/match/two_dumps/pair_through_model.h"
#include "core/dumps/replay/dump_rerun.h"
#include "core/dumps/replay/dump_rows.h"
#include "core/jobs/sides/dump_reference.h"
#include "core/jobs/sides/dump_side.h"
#include "core/jobs/sides/sides.h"
#include "core/samples/remarks.h"

namespace quantscope::jobs {
namespace {

/// Without a model there is no shape, so a layout can only be the one that was found.
void follow_map(const dumps::DumpMap& map, const MapEntry& line, const dumps::DumpTensor& dumped,
                dumps::DumpReading& reading) {
  if (dumped.type == ElementType::undefined && !line.type.empty())
    reading.type = element_type_named(line.type);
  const ElementType type = dumped.type == ElementType::undefined ? reading.type : dumped.type;
  if (line.scale && is_integer(type)) {
    reading.encoding =
        dumps::one_scale(type, *line.scale, static_cast<double>(line.zero_point.value_or(0)));
  }
  if (!reading.layout || line.layout.empty()) return;
  reading.layout = device_layout(line.layout, reading.layout->shape);
  if (!reading.layout) {
    throw InputError(map.path,
                     std::format("'{}' cannot have the layout {}", line.file, line.layout),
                     "Correct it, or leave it empty to have it found");
  }
}

dumps::DumpPairs pair_by_themselves(const dumps::Dump& reference, const dumps::Dump& candidate,
                                    const dumps::DumpMap& map, const Host& host) {
  const dumps::DumpSample& first = candidate.samples.front();
  const std::vector<const MapEntry*> lines = map.lines_for(candidate, first);
  std::vector<dumps::ForcedPair> forced;
  for (size_t file = 0; file < lines.size(); ++file) {
    if (lines[file]) forced.push_back({first.tensors[file].key, lines[file]->tensor});
  }
  dumps::DumpPairs pairs = dumps::pair_dumps(reference, candidate, forced, host.progress);
  for (dumps::DumpPair& pair : pairs.pairs) {
    const auto file = std::ranges::find(first.tensors, pair.candidate.key, &dumps::DumpTensor::key);
    if (file == first.tensors.end()) continue;
    if (const MapEntry* line = lines[static_cast<size_t>(file - first.tensors.begin())]) {
      follow_map(map, *line, *file, pair.candidate);
    }
  }
  return pairs;
}

void add_replays(Analysis& analysis, Analysis replayed) {
  for (LayerResult& row : analysis.layers) {
    const auto twin = std::ranges::find(replayed.layers, row.tensor, &LayerResult::tensor);
    if (twin == replayed.layers.end()) continue;
    // What both dumps hold alike is no fault of the candidate's, whatever the model computes.
    if (differs(row)) row.replay = twin->replay;
    row.isolated = twin->isolated;
    row.isolated_excerpts = std::move(twin->isolated_excerpts);
    row.isolated_missing = twin->isolated_missing;
  }
  // The comparison has found most of them too, in other words.
  std::erase_if(replayed.gaps, [&](const Gap& gap) {
    return std::ranges::count(analysis.gaps, gap.kind, &Gap::kind) > 0;
  });
  std::ranges::move(replayed.gaps, std::back_inserter(analysis.gaps));
}

/// Both dumps, paired with the layers of their model.
struct ThroughModel {
  ThroughModel(const dumps::Dump& reference, const dumps::Dump& candidate,
               const dumps::DumpMap& map, const config::CompareRequest& request, const Host& host);

  DumpReference model_side;
  dumps::DumpAlignment of_reference;
  dumps::DumpAlignment of_candidate;
  std::optional<dumps::DumpData> data;  ///< if the inputs are known, which a replay needs
};

ThroughModel::ThroughModel(const dumps::Dump& reference, const dumps::Dump& candidate,
                           const dumps::DumpMap& map, const config::CompareRequest& request,
                           const Host& host)
    : model_side(request.model, candidate, request, host) {
  const dumps::DumpMap none;
  const auto try_align = [&](const dumps::Dump& dump,
                             const dumps::DumpMap& with) -> std::optional<dumps::DumpAlignment> {
    try {
      return model_side.align(dump, with);
    } catch (const dumps::NoInputInDump&) {
      return std::nullopt;
    }
  };
  // Without any input, names still pair the first layers, and those the rest.
  std::optional<dumps::DumpAlignment> first = try_align(reference, none);
  std::optional<dumps::DumpAlignment> second;
  const bool reference_leads = first.has_value();
  if (!first) second = try_align(candidate, map);
  const bool has_inputs = first || second;
  const TensorMap inputs = first    ? first->inputs
                           : second ? second->inputs
                                    : model_side.made_up_inputs();
  if (!first) first = model_side.align(reference, none, &inputs);
  if (!second) second = model_side.align(candidate, map, &inputs);
  const dumps::SteppedModel& model = model_side.model();
  if (!has_inputs && 4 * std::ranges::count(second->unpaired, kPuzzlingFile, &Unmatched::reason) >
                         std::ssize(candidate.samples[0].tensors)) {
    throw InputError(
        "--model",
        "neither dump holds the model's input, without which their files cannot be paired with it",
        "Give the data that they ran on with --data, or leave --model out");
  }
  require_a_layer(model, reference, *first);
  require_a_layer(model, candidate, *second);
  of_reference = std::move(*first);
  of_candidate = std::move(*second);
  if (!has_inputs) return;
  data = reference_leads ? model_side.data_for(candidate, reference, of_reference)
                         : model_side.data_for(candidate, candidate, of_candidate);
}

class TwoDumps final : public Sides {
 public:
  TwoDumps(const config::CompareRequest& request, const Host& host)
      : host_(host),
        reference_(open_dump_side(request.reference, request, host)),
        candidate_(open_dump_side(request.candidate, request, host)) {
    dumps::require_device_run(candidate_);
    const dumps::DumpMap map = map_in(request, host);
    map_warnings_ = map.warnings;
    if (request.model.empty()) {
      pairs_ = pair_by_themselves(reference_, candidate_, map, host);
      return;
    }
    through_.emplace(reference_, candidate_, map, request, host);
    pairs_ = dumps::pair_through_model(model(), through_->of_reference, through_->of_candidate);
  }

  Analysis measure(const metrics::TaskChoice& task) override {
    Analysis analysis =
        dumps::measure_dumps(reference_, candidate_, pairs_, task, host_.workers, host_.progress);
    prepend(analysis.warnings, map_warnings_);
    if (!through_) return analysis;
    analysis.map = dumps::map_of(model(), through_->of_candidate);
    analysis.provenance.notes.push_back(std::format("Both dumps were paired with the layers of {}.",
                                                    file_name(model().model().path)));
    if (through_->data && dumps_differ(analysis)) {
      add_replays(analysis, dumps::measure(replays(), host_.workers, host_.progress));
      through_->model_side.explain(*through_->data, candidate_, analysis);
    }
    return analysis;
  }

  std::optional<metrics::RecomputedLayer> rerun(const std::string& tensor, size_t sample) override {
    auto layer = dumps::rerun(reference_, candidate_, pairs_, tensor, sample);
    if (!layer || !through_ || !through_->data) return layer;
    if (const auto replayed = dumps::rerun(replays(), tensor, sample)) {
      layer->tensors.isolated = replayed->tensors.isolated;
      layer->tensors.replayed = replayed->tensors.replayed;
    }
    return layer;
  }

 private:
  const dumps::SteppedModel& model() const { return through_->model_side.model(); }
  dumps::DumpComparison replays() const {
    return {model(), candidate_, through_->of_candidate, *through_->data, {Task::none}};
  }

  const Host& host_;
  dumps::Dump reference_;
  dumps::Dump candidate_;
  std::optional<ThroughModel> through_;
  dumps::DumpPairs pairs_;
  std::vector<std::string> map_warnings_;
};

}  // namespace

std::unique_ptr<Sides> open_two_dumps(const config::CompareRequest& request, const Host& host) {
  if (!request.data.labels.empty()) {
    throw InputError("--labels", "accuracy is not measured between two dumps",
                     "Compare the model with each dump");
  }
  if (request.model.empty()) {
    constexpr std::string_view kCause = "two dumps are compared without running anything";
    constexpr std::string_view kNextStep = "Leave it out, or name their model with --model";
    refuse_data_flags(request.data, kCause, kNextStep);
    if (!request.data.input_shape.empty()) throw InputError("--input-shape", kCause, kNextStep);
    if (request.fusion) throw InputError("--fusion", kCause, kNextStep);
  }
  return std::make_unique<TwoDumps>(request, host);
}

}  // namespace quantscope::jobs
