#include "core/dumps/replay/dump_comparison.h"

#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/base/strings.h"
#include "core/compare/sample_loop.h"
#include "core/dumps/replay/dump_gaps.h"
#include "core/dumps/replay/dump_rows.h"
#include "core/dumps/replay/dumped_sample.h"
#include "core/dumps/replay/replay_tally.h"
#include "core/metrics/layer_tally.h"
#include "core/run/failures.h"
#include "core/samples/remarks.h"
#include "core/tensor/convert.h"

namespace quantscope::dumps {
namespace {

std::string departure(const Encoding& device, const Encoding& model) {
  return std::format(
      "Its codes have the scale {:.4g} and zero point {}, where the model has {:.4g} and {} ({}); "
      "the other layers keep the model's.",
      device.scales[0], device.zero_points[0], model.scales[0], model.zero_points[0],
      name_of(model.type));
}

class DumpComparer {
 public:
  explicit DumpComparer(const DumpComparison& setup)
      : setup_(setup),
        model_(setup.model),
        alignment_(setup.alignment),
        rows_(model_, paired_steps(alignment_)),
        replayer_(model_, alignment_.is_quantized),
        released_after_(model_.size()) {
    plan();
  }

  Analysis run(const Workers& workers, Progress& progress) && {
    loop_.run({.samples = setup_.data.samples,
               .rows = model_.size(),
               .read = std::bind_front(&DumpComparer::read_sample, this),
               .start_outputs = std::bind_front(&DumpComparer::start_outputs, this)},
              workers, progress);
    report_outputs();
    report_layers();
    report_gaps();
    analysis_.map = map_of(model_, alignment_);
    return std::move(analysis_);
  }

 private:
  /// The tensors of the sample that is being compared.
  struct SampleState {
    metrics::SampleId sample;
    DumpedSample device;
    TensorMap device_inputs;
  };

  /// Notes how long each file is needed, and which file holds each output.
  void plan() {
    std::vector<size_t> last_use(model_.size());
    const TensorMap no_inputs;
    for (size_t step = 0; step < model_.size(); ++step) {
      const bool has_file = alignment_.files[step].has_value();
      last_use[step] = step;
      if (!has_file && model_[step].outputs.empty()) continue;
      const Walk walk(model_, no_inputs, {step},
                      {[&](size_t each) { return rows_.is_row(each); }, nullptr});
      for (const size_t source : walk.sources()) last_use[source] = step;
      for (const size_t inner : walk.route()) last_use[inner] = step;
      if (!model_[step].outputs.empty()) plan_outputs(step);
    }
    for (size_t step = 0; step < model_.size(); ++step)
      released_after_[last_use[step]].push_back(step);
    const std::vector<std::string>& order = model_.model().graph.outputs;
    std::ranges::stable_sort(output_steps_, {}, [&](const auto& output) {
      return std::ranges::find(order, output.first);
    });
  }

  void plan_outputs(size_t step) {
    for (const std::string& output : model_[step].outputs) {
      if (rows_.holder_of(step)) {
        output_steps_.emplace_back(output, step);
      } else {
        missing_outputs_.push_back(output);
      }
    }
  }

  std::optional<Sample> load(size_t index) {
    try {
      return setup_.data.load(index);
    } catch (const InputError& error) {
      if (!setup_.data.is_from_dump || index == 0) throw;
      incomplete_.push_back({Side::candidate, setup_.dump.samples[index].name,
                             "the sample is left out for its input: " + error.cause()});
      return std::nullopt;
    }
  }

  std::optional<compare::PairedOutputs> read_sample(const compare::Turn& turn) {
    std::optional<Sample> sample = load(turn.number());
    if (!sample) return std::nullopt;
    has_labels_ |= !sample->labels.empty();
    const std::vector<Tensor> unset(output_steps_.size());
    compare::PairedOutputs paired{turn.number(), std::move(*sample), unset, unset};
    blaming(model_.model(), paired.sample.name, [&] { walk_through(turn, paired); });
    const auto is_there = [](const Tensor& output) { return is_numeric(output.type()); };
    if (!std::ranges::all_of(paired.candidate, is_there)) paired.reference = paired.candidate = {};
    return paired;
  }

  void walk_through(const compare::Turn& turn, compare::PairedOutputs& paired) {
    const size_t index = paired.index;
    const Sample& sample = paired.sample;
    SampleState state{.sample = {index, sample.name},
                      .device = {model_, alignment_, setup_.dump.samples[index]},
                      .device_inputs = setup_.data.load_for_device
                                           ? setup_.data.load_for_device(index)
                                           : sample.inputs};
    for (Walk walk(model_, sample.inputs); !walk.done();) {
      const size_t step = walk.step();
      const Tensor reference = walk.compute();
      walk.advance(reference);  // which frees its operands before the replays need the room
      std::optional<Tensor> device;
      turn.at_row(step, [&] { device = compare_step(step, reference, state); });
      for (size_t i = 0; i < output_steps_.size(); ++i) {
        if (output_steps_[i].second != step) continue;
        if (!device && state.device.has_read(rows_.holder_of(step).value()))
          device = replay(step, state.device.context(state.device_inputs));
        paired.reference[i] = reference;
        paired.candidate[i] = device.value_or(Tensor());
      }
      for (const size_t done : released_after_[step]) state.device.release(done);
    }
  }

  Tensor replay(size_t step, const ReplayContext& context) const {
    return Walk(model_, context.inputs, {step}, context.known).finish();
  }

  /// Returns the device's values, if there are any.
  std::optional<Tensor> compare_step(size_t step, const Tensor& reference, SampleState& state) {
    const bool is_input = model_[step].is_input();
    const std::optional<StepFile>& file = alignment_.files[step];
    if (!file && !(is_input && setup_.data.load_for_device)) return std::nullopt;
    const ReplayContext context = state.device.context(state.device_inputs);
    const Tensor replayed = is_input && file ? reference : replay(step, context);
    if (!file) {
      const Deviation deviation(convert(reference, ElementType::float32),
                                convert(replayed, ElementType::float32), find_grid(replayed, {}));
      replays_[step].add(deviation, {}, alignment_.channel_axes[step], true);
      tally_of(step).add(state.sample, {reference, reference, replayed, replayed, replayed});
      return replayed;
    }

    // Where the data decides the shape, as after NonMaxSuppression, the device has its own.
    const bool was_replayed = is_numeric(replayed.type());
    const DumpedSample::Held* held = read(step, was_replayed ? replayed : reference, state.device);
    if (!held) return std::nullopt;
    const Tensor& values = held->tensor.values;
    const std::optional<size_t> axis = alignment_.channel_axes[step];
    if (was_replayed && values.size() > 0) {
      replays_[step].add(
          replayer_.deviation(step, context, replayed, values, held->grid, held->gains, axis),
          held->grid, axis, is_float(replayed.type()));
    }
    if (!rows_.is_row(step)) return values;

    metrics::LayerTensors tensors{reference, reference, held->tensor.stored, values};
    if (const std::optional<Range> gains = held->gains.factors.range()) {
      tensors.rescaled = held->gains.to_device(reference);
      gains_.try_emplace(step, *gains);
    }
    const size_t head = model_[step].head;
    const bool has_inner_files = std::any_of(alignment_.files.begin() + head,
                                             alignment_.files.begin() + step, std::identity());
    tensors.replayed =
        has_inner_files ? replay(step, state.device.context(state.device_inputs, head)) : replayed;
    if (is_numeric(tensors.replayed->type()) && tensors.replayed->shape() == reference.shape()) {
      tensors.isolated = values;
    } else {
      tensors.isolated_missing =
          "the reference's layer fails on the device's inputs, or gives another shape";
    }
    tally_of(step).add(state.sample, tensors);
    return values;
  }

  const DumpedSample::Held* read(size_t step, const Tensor& expected, DumpedSample& device) {
    try {
      return &device.read(step, expected);
    } catch (const InputError& error) {
      const DumpTensor* dumped = device.dumped(step);
      const std::string& path = (dumped ? dumped : alignment_.files[step].value().dumped)->path;
      if (unread_steps_.insert(step).second)
        incomplete_.push_back({Side::candidate, path, error.cause()});
      return nullptr;
    }
  }

  metrics::LayerTally& tally_of(size_t step) {
    if (const auto found = tallies_.find(step); found != tallies_.end()) return found->second;
    Stored stored;
    if (const std::optional<StepFile>& file = alignment_.files[step]) {
      stored.encoding = file->reading.encoding;
      if (stored.encoding) {
        stored.narrowed_to = stored.encoding->type;
      } else if (is_float(file->reading.type) && bits_of(file->reading.type) < 32) {
        stored.narrowed_to = file->reading.type;
      }
    }
    return tallies_
        .try_emplace(step, rows_.describe(step, alignment_), alignment_.channel_axes[step], stored,
                     model_.size())
        .first->second;
  }

  metrics::OutputTally start_outputs(const compare::PairedOutputs& first) const {
    metrics::TaskEvidence evidence;
    for (size_t step = 0; step < model_.size() && model_[step].is_input(); ++step) {
      evidence.add_input(alignment_.shapes[step], alignment_.channel_axes[step]);
    }
    std::vector<metrics::OutputPair> names;
    for (size_t i = 0; i < output_steps_.size(); ++i) {
      const auto& [name, step] = output_steps_[i];
      const StepFile& file = alignment_.files[rows_.holder_of(step).value()].value();
      evidence.outputs.push_back({name, first.reference[i], alignment_.channel_axes[step],
                                  std::string(computing_op(model_, step))});
      names.push_back({name, file.dumped->path});
    }
    return {std::move(evidence), names, setup_.task, !first.sample.labels.empty()};
  }

  /// Whether nothing supports the scale of its file, or of one that its replay starts from.
  bool rests_on_a_guess(size_t step) const {
    const TensorMap no_inputs;
    const auto has_file = [&](size_t each) { return alignment_.files[each].has_value(); };
    std::vector<size_t> steps = Walk(model_, no_inputs, {step}, {has_file, nullptr}).sources();
    steps.push_back(step);
    return std::ranges::any_of(steps, [&](size_t each) {
      return alignment_.files[each].value().evidence == ScaleEvidence::none;
    });
  }

  /// A layer gets the replay of its first faulty step, or else of the one with the largest
  /// difference.
  std::optional<Replay> replay_of(size_t row) {
    std::optional<Replay> merged;
    for (size_t step = model_[row].head; step <= row; ++step) {
      const auto tally = replays_.find(step);
      std::optional<Replay> replay =
          tally == replays_.end() ? std::nullopt : tally->second.result();
      if (!replay) continue;
      const std::optional<StepFile>& file = alignment_.files[step];
      const bool is_guess = replay->diverges && file && rests_on_a_guess(step);
      if (is_guess) replay = Replay{replay->largest, replay->unexplained};
      if (!replay->diverges && (is_guess || replayer_.excused().contains(step)))
        undecided_.push_back("'" + model_[step].tensor + "'");
      if (replay->diverges && file && file->is_fitted && replay->fault.ends_with(kCheckItsScale))
        replay->fault += " The scales were fitted, so the wrong one may be an earlier layer's.";
      if (file && file->departs_from) {
        replay->diverges = true;
        replay->fault = departure(file->reading.encoding.value(), *file->departs_from);
      }
      if (!merged || (!merged->diverges && (replay->diverges || replay->largest > merged->largest)))
        merged = replay;
    }
    return merged;
  }

  void report_layers() {
    for (const auto& [step, tally] : tallies_) {
      LayerResult& row = analysis_.layers.emplace_back(tally.result());
      row.replay = replay_of(step);
      if (const auto gains = gains_.find(step); gains != gains_.end())
        row.distribution.rescaled = gains->second;
      if (!model_[step].is_input() || !row.replay) continue;
      const bool is_close = row.accumulated.sqnr_db.value_or(0) >= kSameInputDb;
      if (is_close) row.replay = Replay{row.replay->largest, row.replay->unexplained};
      if (row.replay->diverges) report_other_input(row, analysis_);
    }
    if (!gains_.empty()) {
      analysis_.provenance.notes.push_back(std::format(
          "The device rescales the channels of {}, as equalization does. The factors were fitted "
          "and divided out; the quantized model as the reference needs no such fit.",
          counted(gains_.size(), "layer")));
    }
    if (const auto [rounding, layers] = replayer_.usual_rounding(); layers > 1) {
      analysis_.provenance.notes.push_back(
          std::format("In {}, the device's results are those of weights rounded to 8 bits, {}. The "
                      "replay allows for that.",
                      counted(layers, "layer"), describe(rounding)));
    }
  }

  void report_outputs() {
    loop_.report(analysis_);
    report_missing_outputs(missing_outputs_, analysis_);
    if (!loop_.has_outputs() &&
        (has_labels_ || setup_.task.named.value_or(Task::none) != Task::none)) {
      analysis_.warnings.push_back(std::format("{} has no effect, as the dump has no output.",
                                               has_labels_ ? "--labels" : "--task"));
    }
  }

  /// Only the first sample's files are paired, so a tensor that it lacks is read in none.
  void add_files_missing_at_first() {
    const std::vector<DumpSample>& samples = setup_.dump.samples;
    NameSet keys;
    for (size_t index = 0; index < setup_.data.samples; ++index) {
      for (const DumpTensor& tensor : samples[index].tensors) {
        if (!keys.insert(tensor.key).second || index == 0) continue;
        incomplete_.push_back(
            {Side::candidate, tensor.path,
             std::format("{}, on which files are paired, lacks it", samples[0].name)});
      }
    }
  }

  void report_gaps() {
    std::vector<Unmatched>& unmatched = analysis_.unmatched;
    std::ranges::copy(alignment_.unpaired, std::back_inserter(unmatched));
    report_skipped(setup_.dump, Side::candidate, analysis_);
    report_unchecked(alignment_.unchecked, analysis_);
    add_files_missing_at_first();
    std::ranges::copy(incomplete_, std::back_inserter(unmatched));
    report_incomplete(incomplete_, analysis_);
    report_unread_samples(setup_.dump, setup_.data.samples, "the data has no more", analysis_);
    const LayerResult* first = first_divergent_layer(analysis_);
    if (first && may_have_other_input(*first)) {
      analysis_.gaps.push_back(
          {kWrongInputs,
           "No file was paired with the input, so the two sides may have seen different inputs.",
           "Add the device's input to the dump, to distinguish that from a fault in the first "
           "layer."});
    }
    std::ranges::move(rows_.notes(), std::back_inserter(analysis_.provenance.notes));
    std::ranges::move(rows_.layers_without_file(), std::back_inserter(unmatched));
    report_fitted_scales();
    report_fitted_outputs(analysis_);
  }

  void report_fitted_scales() {
    if (!undecided_.empty()) {
      analysis_.gaps.push_back(
          {kPartialDump,
           std::format(
               "The dump has no scales, and with the fitted ones {} could not be checked: {}.",
               counted(undecided_.size(), "layer"), first_few(undecided_)),
           "Compare with the quantized model, or give the scales with --side-file or --map."});
    }
    for (size_t step = 0; setup_.data.is_from_dump && model_[step].is_input(); ++step) {
      const StepFile& file = alignment_.files[step].value();
      if (!file.is_fitted) continue;
      const std::string fact = std::format(
          "The scale of the input '{}' was fitted to the first layers", model_[step].tensor);
      if (file.evidence == ScaleEvidence::firm) {
        analysis_.provenance.notes.push_back(fact + ", whose biases confirm it.");
      } else {
        analysis_.gaps.push_back({kWrongInputs, fact + ", which would fit other scales as well.",
                                  "Give the data that the device ran on, with --data."});
      }
    }
  }

  const DumpComparison& setup_;
  const SteppedModel& model_;
  const DumpAlignment& alignment_;
  DumpRows rows_;
  Replayer replayer_;
  std::vector<std::vector<size_t>> released_after_;
  std::vector<std::pair<std::string, size_t>> output_steps_;
  std::map<size_t, metrics::LayerTally> tallies_;
  std::map<size_t, ReplayTally> replays_;
  compare::SampleLoop loop_;
  std::vector<std::string> missing_outputs_;
  std::map<size_t, Range> gains_;  ///< of the rescaled rows, in their first sample
  std::set<size_t> unread_steps_;  ///< in some sample
  std::vector<Unmatched> incomplete_;
  std::vector<std::string> undecided_;  ///< the layers whose replay depends on a fitted scale
  bool has_labels_ = false;
  Analysis analysis_;
};

}  // namespace

Analysis measure(const DumpComparison& comparison, const Workers& workers, Progress& progress) {
  return DumpComparer(comparison).run(workers, progress);
}

}  // namespace quantscope::dumps
