#include <deque>
#include <format>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/compare/sample_loop.h"
#include "core/dumps/match/two_dumps/dump_pairs.h"
#include "core/dumps/replay/dump_gaps.h"
#include "core/dumps/replay/dump_pair_tally.h"

namespace quantscope::dumps {
namespace {

MapEntry map_entry_of(const LayerResult& row) {
  const Storage storage = row.distribution.storage.value_or(Storage{});
  return {.file = row.candidate_tensor,
          .tensor = row.tensor,
          .type = row.dumped->type,
          .layout = row.dumped->layout,
          .scale = storage.scale,
          .zero_point = storage.zero_point,
          .basis = row.dumped->basis};
}

class TwoDumpComparer {
 public:
  TwoDumpComparer(const Dump& reference, const Dump& candidate, const DumpPairs& pairs,
                  const Workers& workers, Progress& progress)
      : reference_(reference),
        candidate_(candidate),
        pairs_(pairs),
        workers_(workers),
        progress_(progress),
        samples_(shared_samples(reference, candidate)),
        missing_outputs_(pairs.missing_outputs) {}

  Analysis run(metrics::TaskChoice task) && {
    describe(Side::reference, reference_, analysis_.provenance.reference);
    describe(Side::candidate, candidate_, analysis_.provenance.candidate);
    append(analysis_.provenance.notes, pairs_.notes);
    append(analysis_.unmatched, pairs_.unmatched);

    measure_rows();
    if (analysis_.layers.empty() && analysis_.weights.empty()) refuse();
    add_remarks();
    if (outputs_.empty() && missing_outputs_.empty() && stand_in_) adopt_stand_in(task);
    measure_outputs(task);
    report_missing_outputs(missing_outputs_, analysis_);
    report_fitted_outputs(analysis_);

    for (const Unmatched& each : pairs_.unmatched) {
      if (each.side != Side::candidate) continue;
      analysis_.map.push_back({.file = each.name, .basis = each.reason});
    }
    return std::move(analysis_);
  }

 private:
  struct Row {
    DumpPairTally tally;
    size_t measured = 0;  ///< samples
    std::vector<Unmatched> lost;
  };
  struct Output {
    const DumpPair* pair;
    DumpPairTally tally;
    ErrorFigures error;
  };

  template <typename T>
  static void append(std::vector<T>& list, const std::vector<T>& more) {
    list.insert(list.end(), more.begin(), more.end());
  }

  void describe(Side side, const Dump& dump, ModelSummary& summary) {
    summary = summarize_dump(dump);
    for (const std::string& note : dump.notes) {
      analysis_.provenance.notes.push_back(std::format("The {}: {}", name_of(side), note));
    }
    report_skipped(dump, side, analysis_);
  }

  [[noreturn]] void refuse() const {
    std::string cause = std::format("none of its tensors has a counterpart in {}", reference_.path);
    if (!analysis_.unmatched.empty()) {
      const Unmatched& last = analysis_.unmatched.back();
      cause += std::format(" ('{}': {})", last.name, last.reason);
    }
    throw InputError(candidate_.path, cause,
                     "Check that both dumps are of one model and one input, or pair them with "
                     "--model or --map");
  }

  void measure_rows() {
    std::deque<Row> rows;
    for (const DumpPair& pair : pairs_.pairs) rows.push_back({{pair, pairs_.pairs.size()}});
    const auto read = [&](const compare::Turn& turn) {
      for (size_t index = 0; index < rows.size(); ++index) {
        turn.at_row(index, [&, &row = rows[index]] {
          if (row.tally.add(turn.number(), samples_[turn.number()], row.lost)) ++row.measured;
        });
      }
      return compare::PairedOutputs{};
    };
    compare::SampleLoop loop;
    loop.run({.samples = samples_.size(), .rows = rows.size(), .read = read}, workers_, progress_);
    loop.report(analysis_);
    // Each tally makes room for its result.
    for (size_t index = 0; !rows.empty(); ++index, rows.pop_front())
      report_row(pairs_.pairs[index], std::move(rows.front()));
  }

  void report_row(const DumpPair& pair, Row made) {
    auto& [tally, measured, lost] = made;
    // Some formats have the weights in their first sample only.
    if (!lost.empty() && !(pair.is_weight && measured > 0)) {
      if (lost.size() > 1) lost[0].reason += std::format(", and {} more are lost", lost.size() - 1);
      analysis_.unmatched.push_back(lost[0]);
      incomplete_.push_back(lost[0]);
    }
    if (measured == 0 && pair.is_output) missing_outputs_.push_back(pair.row.tensor);
    if (measured == 0) return;

    LayerResult row = tally.result();
    analysis_.map.push_back(map_entry_of(row));
    if (tally.in_codes()) ++in_codes_;
    if (pair.is_output) {
      outputs_.push_back({&pair, std::move(tally), row.accumulated});
    } else if (!pair.is_weight && is_better_stand_in(row.accumulated)) {
      stand_in_.emplace(Output{&pair, std::move(tally), row.accumulated});
    }
    if (pair.is_weight) {
      analysis_.weights.push_back({.tensor = row.tensor,
                                   .candidate_tensor = row.candidate_tensor,
                                   .error = row.accumulated,
                                   .distribution = std::move(row.distribution)});
    } else {
      analysis_.layers.push_back(std::move(row));
    }
  }

  /// If any tensor may be the output, only the worst makes for a safe verdict.
  bool is_better_stand_in(const ErrorFigures& error) const {
    const auto rank = [](const ErrorFigures& each) {
      return std::pair(each.new_non_finite == 0, each.sqnr_db.value_or(kMaxSqnrDb));
    };
    return !stand_in_ || pairs_.in_run_order || rank(error) <= rank(stand_in_->error);
  }

  /// Whether the verdict is the same whichever tensor is the output.
  bool can_do_without_output() const {
    if (!find_faulty_layers(analysis_).empty()) return true;
    const auto is_close = [](const LayerResult& layer) {
      return layer.accumulated.sqnr_db.value_or(kMaxSqnrDb) >= kFineSqnrDb;
    };
    const auto is_unpaired = [](const Unmatched& each) { return each.side == Side::reference; };
    if (std::ranges::none_of(analysis_.layers, is_close)) return true;
    return std::ranges::all_of(analysis_.layers, is_close) &&
           std::ranges::none_of(pairs_.unmatched, is_unpaired);
  }

  void adopt_stand_in(metrics::TaskChoice& task) {
    if (!pairs_.in_run_order && !can_do_without_output()) {
      analysis_.outputs.push_back({.name = "unknown"});
      analysis_.gaps.push_back(
          {kPartialDump,
           "Neither dump shows which tensor is the output, and the verdict depends on it.",
           "Name their model with --model."});
      return;
    }
    outputs_.push_back(std::move(*stand_in_));
    if (analysis_.layers.size() == 1) return;
    if (!task.named && !pairs_.in_run_order) task.named = Task::none;
    analysis_.provenance.notes.push_back(std::format(
        "No pair is known to be an output, so the {}, '{}', stands for one. --model shows the real "
        "ones.",
        pairs_.in_run_order ? "last to be computed" : "worst", outputs_[0].pair->row.tensor));
  }

  /// The rows' figures may decide which tensor stands for the output, so outputs are read again.
  void measure_outputs(const metrics::TaskChoice& task) {
    if (outputs_.empty()) return;
    const auto read = [&](const compare::Turn& turn) {
      const SharedSample& sample = samples_[turn.number()];
      compare::PairedOutputs paired{turn.number(), {.name = sample.name}};
      std::vector<Unmatched> reported_already;
      for (const Output& output : outputs_) {
        const auto stored = output.tally.read(sample, reported_already);
        if (!stored) return compare::PairedOutputs{};
        StoredPair values = output.tally.decoded(*stored);
        paired.reference.push_back(std::move(values.reference));
        paired.candidate.push_back(std::move(values.candidate));
      }
      return paired;
    };
    const auto start = [&](const auto& first) { return start_outputs(first.reference, task); };
    compare::SampleLoop loop;
    loop.run({.samples = samples_.size(), .read = read, .start_outputs = start}, workers_,
             progress_);
    if (!loop.has_outputs()) return;
    loop.report(analysis_);
    for (size_t i = 0; i < outputs_.size(); ++i) {
      analysis_.outputs[i].error.mismatches = outputs_[i].error.mismatches;
    }
  }

  metrics::OutputTally start_outputs(std::span<const Tensor> first,
                                     const metrics::TaskChoice& task) const {
    metrics::TaskEvidence evidence;
    std::vector<metrics::OutputPair> names;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      const LayerResult row = outputs_[i].tally.result();
      evidence.outputs.push_back(
          {row.tensor, first[i], outputs_[i].pair->channel_axis, row.op_type});
      names.push_back({row.tensor, row.candidate_tensor});
    }
    return {std::move(evidence), names, task, /*has_labels=*/false};
  }

  void add_remarks() {
    std::vector<std::string>& warnings = analysis_.warnings;
    for (const LayerResult& layer : analysis_.layers) {
      if (layer.op_type == "Input" && is_other_input(layer)) report_other_input(layer, analysis_);
    }
    report_unchecked(pairs_.unchecked, analysis_);
    report_incomplete(incomplete_, analysis_);
    report_unread_samples(candidate_, samples_.size(), "the reference lacks the others", analysis_);
    const auto weight = std::ranges::find_if(
        analysis_.weights, [](const WeightResult& each) { return each.error.mismatches > 0; });
    if (weight != analysis_.weights.end()) {
      warnings.push_back(
          std::format("The two sides' weights differ, first in '{}'.", weight->tensor));
    }
    if (!pairs_.in_run_order && analysis_.layers.size() > 1) {
      (dumps_differ(analysis_) ? warnings : analysis_.provenance.notes).emplace_back(kUnknownOrder);
    }
    if (samples_.size() < reference_.samples.size()) {
      warnings.push_back(std::format(
          "The reference has {} and the candidate {}. The figures cover {}, from '{}' on.",
          counted(reference_.samples.size(), "sample"), candidate_.samples.size(), samples_.size(),
          samples_[0].name));
    }
    if (in_codes_ > 0) {
      analysis_.provenance.notes.push_back(std::format(
          "No scale is known for {}, whose errors are therefore in codes, with a zero point of 0.",
          counted(in_codes_, "tensor")));
    }
  }

  const Dump& reference_;
  const Dump& candidate_;
  const DumpPairs& pairs_;
  const Workers& workers_;
  Progress& progress_;
  const std::vector<SharedSample> samples_;
  std::vector<std::string> missing_outputs_;
  std::vector<Output> outputs_;
  std::optional<Output> stand_in_;  ///< in case no pair is an output
  size_t in_codes_ = 0;
  std::vector<Unmatched> incomplete_;
  Analysis analysis_;
};

}  // namespace

ModelSummary summarize_dump(const Dump& dump) {
  std::string_view path = dump.path;
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return {.file = std::string(file_name(path)), .form = dump.format, .is_dump = true};
}

Analysis measure_dumps(const Dump& reference, const Dump& candidate, const DumpPairs& pairs,
                       const metrics::TaskChoice& task, const Workers& workers,
                       Progress& progress) {
  return TwoDumpComparer(reference, candidate, pairs, workers, progress).run(task);
}

}  // namespace quantscope::dumps
