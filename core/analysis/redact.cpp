// Every struct is rebuilt from the members that may stay, so a new member is left out by default.
//
// Text may stay if it is a name from a model or a target, or is made of such names and our own
// words alone. Text that can quote a file or an error message is replaced by a fixed sentence.
// A dump's files may be named after samples, so they get numbers in place of names.

#include "core/analysis/redact.h"

#include <algorithm>
#include <format>
#include <map>
#include <set>

#include "core/analysis/judging/divergence.h"
#include "core/analysis/judging/verdict.h"
#include "core/base/files.h"
#include "core/base/strings.h"

namespace quantscope::inline analysis {
namespace {

constexpr const char* kRedactedNote =
    "This analysis is redacted: it holds ratios and counts, but no name or path of a sample, and "
    "no value of a weight, an input or another tensor.";
constexpr const char* kNoSamplesNote =
    "The samples' pictures, names and values are left out, and so are the ranges, histograms and "
    "absolute errors of what is computed from them. 'quantscope report --with-samples' keeps them.";
constexpr const char* kNoReason = "the reason is redacted";

template <typename T>
auto each_of(const std::vector<T>& items, auto keep) {
  std::vector<decltype(keep(items.front()))> kept;
  kept.reserve(items.size());
  for (const T& item : items) kept.push_back(keep(item));
  return kept;
}

template <typename T>
std::optional<T> each_of(const std::optional<T>& item, auto keep) {
  return item ? std::optional<T>(keep(*item)) : std::nullopt;
}

std::string reason_for(const std::string& reason) { return reason.empty() ? "" : kNoReason; }

ErrorFigures keep_ratios(const ErrorFigures& error) {
  return {.sqnr_db = error.sqnr_db,
          .noise_to_signal = error.noise_to_signal,
          .cosine = error.cosine,
          .elements = error.elements,
          .non_finite = error.non_finite,
          .new_non_finite = error.new_non_finite,
          .mismatches = error.mismatches};
}

ChannelErrors keep_channel_ratios(const ChannelErrors& errors) {
  return {.sqnr_db = errors.sqnr_db, .cosine = errors.cosine, .non_finite = errors.non_finite};
}

Channels keep_channels(const Channels& channels) {
  return {.axis = channels.axis,
          .clipped = channels.clipped,
          .codes_used = channels.codes_used,
          .error = keep_channel_ratios(channels.error),
          .isolated = keep_channel_ratios(channels.isolated),
          .worst = each_of(channels.worst,
                           [](const WorstChannel& worst) { return WorstChannel{worst.index}; })};
}

Storage keep_format(const Storage& storage) { return {storage.type, storage.granularity}; }

DumpMatch keep_reading(const DumpMatch& match) {
  return {.type = match.type, .layout = match.layout, .confidence = match.confidence};
}

Replay keep_replay(const Replay& replay) {
  return {.largest = replay.largest,
          .unexplained = replay.unexplained,
          .diverges = replay.diverges,
          .fault = replay.diverges ? "It is further off than rounding explains." : ""};
}

CodeDifferences keep_counts(const CodeDifferences& codes) {
  return {.differing = codes.differing, .largest = codes.largest};
}

Slice keep_slice(const Slice& slice) {
  return {slice.axis, slice.index, slice.sqnr_db, slice.collapsed, slice.counts};
}

Accuracy keep_accuracy(const Accuracy& accuracy) {
  return {accuracy.reference, accuracy.candidate, accuracy.reference_interval,
          accuracy.candidate_interval, accuracy.drop_interval};
}

SampleResult keep_sample(const SampleResult& sample) {
  return {.index = sample.index,
          .name = std::format("sample {}", sample.index),
          .sqnr_db = sample.sqnr_db,
          .non_finite = sample.non_finite};
}

Gap keep_gap(const Gap& gap) {
  const auto with = [&](const char* reason, const char* next_step) {
    return Gap{gap.kind, reason, next_step};
  };
  if (gap.kind == kRandomInputs)
    return with("Some inputs got random values.", "Give real samples for every input with --data.");
  if (gap.kind == kUnknownNormalization) {
    return with("Nothing says how the model's images are normalized.",
                "Give --normalize, or --mean and --std.");
  }
  if (gap.kind == kWrongInputs) {
    return with("The data contradicts what the models say of their input.",
                "Prepare the data as the application does.");
  }
  if (gap.kind == kFewSamples)
    return with("There are too few samples to rely on the figures.", "Give more samples.");
  if (gap.kind == kInexactTarget)
    return with("The chip is less exact in 16 bits than its simulation.",
                "Compare with --provider.");
  if (gap.kind == kFittedSamples)
    return with("The figures are from samples that the model was fitted to.", "Give more samples.");
  if (gap.kind == kUnreadOutput)
    return with("An output is not a tensor of numbers.", "Name the others with --main-output.");
  if (gap.kind == kPartialDump)
    return with("Only a part of the dump was checked.", "Compare a complete dump.");
  return with("Some evidence is missing.", "See the analysis that this one was made from.");
}

ModelSummary keep_model(const ModelSummary& model) {
  if (model.is_dump) return {.file = "dump", .form = model.form, .is_dump = true};
  return {.file = model.file, .form = model.form, .producer = model.producer};
}

/// Its options may hold paths and keys.
ProviderRun keep_provider(const ProviderRun& run) {
  return {.name = run.name, .nodes = run.nodes, .cpu_nodes = run.cpu_nodes};
}

PassResult keep_pass(const PassResult& pass) {
  return {.name = pass.name,
          .changed = pass.changed,
          .sqnr_db = pass.sqnr_db,
          .kept = pass.kept,
          .summary = "made " + counted(pass.changed, "change")};
}

TargetRun keep_target(const TargetRun& run) {
  const auto obstacle = [](const Obstacle& each) {
    return Obstacle{each.kind, each.node, each.op_type, each.summary};
  };
  const auto alternative = [](const Alternative& each) {
    return Alternative{each.summary, each.options, each.caveat, each.sqnr_db};
  };
  return {.name = run.name,
          .options = run.options,
          .checked_against = run.checked_against,
          .runtime_nodes = run.runtime_nodes,
          .obstacles = each_of(run.obstacles, obstacle),
          .model_db = run.model_db,
          .target_db = run.target_db,
          .fixed_db = run.fixed_db,
          .alternatives = each_of(run.alternatives, alternative)};
}

/// Each of a rule's reasons has its scales after its last colon.
std::string without_scales(const std::string& rule) {
  std::vector<std::string> reasons;
  for (const std::string_view reason : split(rule, ';')) {
    reasons.emplace_back(
        reason.find("→") == std::string_view::npos ? reason : reason.substr(0, reason.rfind(':')));
  }
  return join(reasons, ";");
}

/// Only a remedy that does nothing but change layers stays. Others describe the samples.
Remedy keep_remedy(const Remedy& remedy) {
  std::vector<std::string> args;
  bool changes_layers = false;
  for (size_t i = 0; i + 1 < remedy.args.size(); i += 2) {
    const std::string& flag = remedy.args[i];
    const std::string& value = remedy.args[i + 1];
    const bool names_layers = flag == "--remedy" || flag == "--keep-float";
    changes_layers |= names_layers;
    if (names_layers || flag == "--fusion") args.insert(args.end(), {flag, value});
    if (flag == "--amend" || flag == "--target")
      args.insert(args.end(), {flag, std::string(file_name(value))});
  }
  if (!changes_layers || args.size() != remedy.args.size()) return {"The remedy is redacted."};
  return {remedy.summary, std::move(args), remedy.xslim};
}

/// Without the latencies, so that a redacted file is the same in every run.
RemedyCost keep_cost(const RemedyCost& cost) {
  const auto keep = [](const Cost& each) {
    return Cost{each.wide_share, each.bytes, each.boundaries};
  };
  return {keep(cost.before), keep(cost.after), cost.is_free};
}

LadderStage keep_rung(const LadderStage& rung) {
  return {rung.stage, rung.sqnr_db, rung.agreement, reason_for(rung.missing)};
}

Attempt keep_attempt(const Attempt& attempt) {
  const Cost& cost = attempt.cost;
  return {.step = attempt.step,
          .summary = attempt.summary,
          .sqnr_db = attempt.sqnr_db,
          .figure = attempt.figure,
          .cost = {cost.wide_share, cost.bytes, cost.boundaries, cost.latency_ms},
          .kept = attempt.kept,
          .chosen = attempt.chosen};
}

Tuning keep_tuning(const Tuning& tuning) {
  return {tuning.goal,    tuning.figure,         tuning.met,
          tuning.stopped, tuning.search_samples, each_of(tuning.curve, keep_attempt)};
}

/// The stored summary may quote anything, so it is written anew from what is left.
std::string summary_for(Analysis kept) {
  const Status stored = kept.verdict.status;
  // The verdict on two dumps asks whether a layer's largest error is above 0. The ratio shows that
  // too, and is missing only where the candidate differs from a reference of zeros.
  for (LayerResult& layer : kept.layers) {
    ErrorFigures& error = layer.accumulated;
    if (error.sqnr_db) error.max_abs = error.noise_to_signal.value_or(1);
  }
  judge(kept);
  // They differ if another version judged it, and for an analysis of one model.
  return kept.verdict.status == stored ? kept.verdict.summary : "The summary is redacted.";
}

/// Gives each name the number of its first use.
class Numbering {
 public:
  explicit Numbering(std::string_view noun) : noun_(noun) {}

  std::string operator()(const std::string& name) {
    if (name.empty()) return name;
    return std::format("{} {}", noun_, numbers_.emplace(name, numbers_.size() + 1).first->second);
  }

 private:
  std::string_view noun_;
  std::map<std::string, size_t> numbers_;
};

class Redactor {
 public:
  Redactor(const Analysis& whole, bool keeps_model_values)
      : whole_(whole), keeps_model_values_(keeps_model_values) {
    // Between two dumps, a row has nodes only if a model gave it its name.
    for (const LayerResult& layer : whole.layers) {
      if (layer.nodes.empty()) continue;
      model_names_.insert({layer.tensor, layer.node});
      model_names_.insert(layer.inputs.begin(), layer.inputs.end());
    }
  }

  Analysis run() && {
    const auto keep_each = [this](const auto& items) {
      return each_of(items, [this](const auto& item) { return this->keep(item); });
    };
    Analysis kept{.verdict = {whole_.verdict.status},
                  .samples = whole_.samples,
                  .outputs = keep_each(whole_.outputs),
                  .accuracy = each_of(whole_.accuracy, keep_accuracy),
                  .layers = keep_each(whole_.layers),
                  .weights = keep_each(whole_.weights),
                  .unmatched = keep_each(whole_.unmatched),
                  .worst_samples = each_of(whole_.worst_samples, keep_sample),
                  .provenance = keep(whole_.provenance),
                  .map = keep_each(whole_.map),
                  .passes = each_of(whole_.passes, keep_pass),
                  .target = each_of(whole_.target, keep_target),
                  .audit = keep_each(whole_.audit),
                  .findings = keep_each(whole_.findings),
                  .ladder = each_of(whole_.ladder, keep_rung),
                  .ladder_samples = whole_.ladder_samples,
                  .impact_samples = whole_.impact_samples,
                  .tuning = each_of(whole_.tuning, keep_tuning),
                  .gaps = each_of(whole_.gaps, keep_gap),
                  .findings_missing = reason_for(whole_.findings_missing),
                  .impact_by_role = whole_.impact_by_role,
                  .impact_by_block = whole_.impact_by_block};
    // The rest describes the machine, and a failure may name a sample.
    if (whole_.deployed)
      kept.deployed = {whole_.deployed->reference_bytes, whole_.deployed->candidate_bytes};
    if (whole_.first_divergence) kept.first_divergence = tensor(*whole_.first_divergence);
    if (!whole_.warnings.empty())
      kept.warnings = {"The run had warnings. They are redacted, as they may name samples."};
    kept.verdict.summary = summary_for(kept);
    return kept;
  }

 private:
  /// A name of the reference's.
  std::string tensor(const std::string& name) {
    const bool is_from_model = !whole_.provenance.reference.is_dump || model_names_.contains(name);
    return is_from_model ? name : tensor_numbers_(name);
  }

  std::vector<std::string> tensors(const std::vector<std::string>& names) {
    return each_of(names, [this](const std::string& name) { return tensor(name); });
  }

  /// What stands for a tensor on one side: its name in a model, or its file in a dump.
  std::string source(Side side, const std::string& name) {
    const Provenance& run = whole_.provenance;
    const bool is_file = (side == Side::reference ? run.reference : run.candidate).is_dump;
    return is_file ? file_numbers_(name) : name;
  }

  Distribution keep(const Distribution& all) const {
    Distribution kept{.shape = all.shape,
                      .storage = each_of(all.storage, keep_format),
                      .clipped = all.clipped,
                      .codes_used = all.codes_used,
                      .codes_available = all.codes_available,
                      .channels = each_of(all.channels, keep_channels)};
    if (keeps_model_values_) {
      kept.storage = all.storage;
      kept.rescaled = all.rescaled;
      kept.channel_scales = all.channel_scales;
    }
    return kept;
  }

  OutputResult keep(const OutputResult& output) {
    return {.name = tensor(output.name),
            .candidate_name = source(Side::candidate, output.candidate_name),
            .error = keep_ratios(output.error),
            .identical = output.identical,
            .worst_slice = each_of(output.worst_slice, keep_slice),
            .task = output.task,
            .top1_agreement = output.top1_agreement,
            .agreement = output.agreement,
            .agreement_interval = output.agreement_interval,
            .is_main = output.is_main,
            .language = output.language};
  }

  LayerResult keep(const LayerResult& layer) {
    LayerResult kept{.tensor = tensor(layer.tensor),
                     .node = tensor(layer.node),
                     .nodes = layer.nodes,
                     .op_type = layer.op_type,
                     .inputs = tensors(layer.inputs),
                     .candidate_tensor = source(Side::candidate, layer.candidate_tensor),
                     .method = layer.method,
                     .accumulated = keep_ratios(layer.accumulated),
                     .isolated = each_of(layer.isolated, keep_ratios),
                     .isolated_missing = reason_for(layer.isolated_missing),
                     .distribution = keep(layer.distribution),
                     .dumped = each_of(layer.dumped, keep_reading),
                     .replay = each_of(layer.replay, keep_replay),
                     .code_differences = each_of(layer.code_differences, keep_counts),
                     .impact = each_of(layer.impact, keep_ratios),
                     .block = layer.block,
                     .role = layer.role,
                     .is_auxiliary = layer.is_auxiliary};
    if (layer.dumped) kept.dumped->reference_file = file_numbers_(layer.dumped->reference_file);
    return kept;
  }

  WeightResult keep(const WeightResult& weight) {
    return {.tensor = tensor(weight.tensor),
            .candidate_tensor = source(Side::candidate, weight.candidate_tensor),
            .layer = tensor(weight.layer),
            .error = keeps_model_values_ ? weight.error : keep_ratios(weight.error),
            .distribution = keeps_model_values_ ? weight.distribution : keep(weight.distribution)};
  }

  Unmatched keep(const Unmatched& entry) {
    // The verdict counts the files with this reason.
    return {entry.side, source(entry.side, entry.name),
            entry.reason == kPuzzlingFile ? entry.reason : kNoReason};
  }

  Provenance keep(const Provenance& run) const {
    const bool is_redacted = run.redacted || !keeps_model_values_;
    ModelSummary reference = keep_model(run.reference);
    if (keeps_model_values_ && !run.reference.is_dump)
      reference.fingerprint = run.reference.fingerprint;
    return {.version = run.version,
            .runtime = run.runtime,
            .reference = std::move(reference),
            .candidate = keep_model(run.candidate),
            .fusion = run.fusion,
            .notes = {is_redacted ? kRedactedNote : kNoSamplesNote},
            .provider = each_of(run.provider, keep_provider),
            .redacted = is_redacted};
  }

  MapEntry keep(const MapEntry& line) {
    return {.file = file_numbers_(line.file),
            .tensor = tensor(line.tensor),
            .type = line.type,
            .layout = line.layout,
            .scale = keeps_model_values_ ? line.scale : std::nullopt,
            .zero_point = keeps_model_values_ ? line.zero_point : std::nullopt};
  }

  AuditEntry keep(const AuditEntry& entry) const {
    AuditEntry kept{.tensor = entry.tensor,
                    .layer = entry.layer,
                    .role = entry.role,
                    .model = each_of(entry.model, keep_format),
                    .target = each_of(entry.target, keep_format),
                    .rule = without_scales(entry.rule),
                    .cost_db = entry.cost_db};
    if (keeps_model_values_) {
      kept.model = entry.model;
      kept.target = entry.target;
      kept.model_scale = entry.model_scale;
      kept.target_scale = entry.target_scale;
      kept.rule = entry.rule;
    }
    return kept;
  }

  Proof keep(const Proof& proof) {
    return {proof.before_db,
            proof.after_db,
            proof.of_slice,
            proof.samples,
            proof.agreement,
            proof.accuracy,
            each_of(proof.output, [this](const std::string& name) { return tensor(name); }),
            proof.kl,
            proof.pooled_cosine,
            proof.wer};
  }

  Finding keep(const Finding& finding) {
    return {.cause = finding.cause,
            .tensors = tensors(finding.tensors),
            .is_global = finding.is_global,
            .summary = "The evidence is redacted.",
            .remedy = keep_remedy(finding.remedy),
            .proof = each_of(finding.proof, [this](const Proof& proof) { return keep(proof); }),
            .proof_missing = reason_for(finding.proof_missing),
            .cost = each_of(finding.cost, keep_cost)};
  }

  const Analysis& whole_;
  bool keeps_model_values_;
  std::set<std::string> model_names_;
  Numbering tensor_numbers_{"tensor"};
  Numbering file_numbers_{"file"};
};

}  // namespace

Analysis without_samples(const Analysis& analysis) { return Redactor(analysis, true).run(); }

Analysis redacted(const Analysis& analysis) { return Redactor(analysis, false).run(); }

bool is_free_of_samples(const Analysis& analysis) {
  const std::vector<std::string>& notes = analysis.provenance.notes;
  return notes.size() == 1 && (notes[0] == kRedactedNote || notes[0] == kNoSamplesNote);
}

}  // namespace quantscope::inline analysis
