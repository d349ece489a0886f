// Each struct is rebuilt from the members that may stay, so a new member is left out by default.

#include "core/analysis/redact.h"

#include <format>

#include "core/analysis/verdict.h"
#include "core/base/files.h"
#include "core/base/strings.h"

namespace quantscope {
namespace {

void redact(ErrorFigures& error) {
  error = {.sqnr_db = error.sqnr_db,
           .noise_to_signal = error.noise_to_signal,
           .cosine = error.cosine,
           .elements = error.elements,
           .non_finite = error.non_finite,
           .new_non_finite = error.new_non_finite,
           .mismatches = error.mismatches};
}

ChannelErrors ratios_of(const ChannelErrors& errors) {
  return {.sqnr_db = errors.sqnr_db, .cosine = errors.cosine, .non_finite = errors.non_finite};
}

Distribution ratios_of(const Distribution& all) {
  Distribution kept{.shape = all.shape,
                    .clipped = all.clipped,
                    .codes_used = all.codes_used,
                    .codes_available = all.codes_available};
  if (all.storage) kept.storage = {all.storage->type, all.storage->granularity};
  if (all.channels) {
    kept.channels = {.axis = all.channels->axis,
                     .clipped = all.channels->clipped,
                     .codes_used = all.channels->codes_used,
                     .error = ratios_of(all.channels->error),
                     .isolated = ratios_of(all.channels->isolated)};
    for (const WorstChannel& worst : all.channels->worst) {
      kept.channels->worst.push_back({worst.index});
    }
  }
  return kept;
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

void redact(Finding& finding) {
  // Its evidence quotes ranges and scales, and a remedy for the input tells how that is prepared.
  finding.summary = "The evidence is redacted.";
  if (finding.cause == "input-mismatch") finding.remedy = {"The remedy is redacted."};
  std::vector<std::string>& args = finding.remedy.args;
  for (size_t i = 1; i < args.size(); ++i) {
    if (args[i - 1] == "--amend" || args[i - 1] == "--target")
      args[i] = std::string(file_name(args[i]));
  }
}

/// All but the error figures.
LayerResult outline_of(const LayerResult& layer) {
  LayerResult kept{.tensor = layer.tensor,
                   .node = layer.node,
                   .nodes = layer.nodes,
                   .op_type = layer.op_type,
                   .inputs = layer.inputs,
                   .candidate_tensor = layer.candidate_tensor,
                   .method = layer.method,
                   .accumulated = layer.accumulated,
                   .isolated = layer.isolated,
                   .isolated_missing = layer.isolated_missing,
                   .distribution = ratios_of(layer.distribution),
                   .dumped = layer.dumped,
                   .impact = layer.impact};
  if (const std::optional<Replay>& replay = layer.replay) {
    kept.replay = {replay->largest, replay->unexplained, replay->diverges,
                   replay->diverges ? "It is further off than rounding explains." : ""};
  }
  if (layer.code_differences) {
    kept.code_differences = {layer.code_differences->differing, layer.code_differences->largest};
  }
  return kept;
}

}  // namespace

Analysis redacted(Analysis analysis) {
  if (analysis.provenance.redacted) return analysis;
  for (LayerResult& layer : analysis.layers) layer = outline_of(layer);
  for (WeightResult& weight : analysis.weights)
    weight.distribution = ratios_of(weight.distribution);
  // The summary may quote a scale or a fault. The status still needs the absolute errors.
  if (analysis.verdict.status != Status::unmeasured) judge(analysis);

  for (LayerResult& layer : analysis.layers) {
    redact(layer.accumulated);
    if (layer.isolated) redact(*layer.isolated);
    if (layer.impact) redact(*layer.impact);
  }
  for (Finding& finding : analysis.findings) redact(finding);
  for (WeightResult& weight : analysis.weights) redact(weight.error);
  for (OutputResult& output : analysis.outputs) redact(output.error);
  for (SampleResult& sample : analysis.worst_samples) {
    sample = {sample.index, std::format("sample {}", sample.index), sample.sqnr_db,
              sample.non_finite};
  }
  for (MapEntry& line : analysis.map) {
    line = {line.file, line.tensor, line.type, line.layout, {}, {}, line.basis};
  }
  for (AuditEntry& entry : analysis.audit) {
    const auto kind = [](const Storage& storage) {
      return Storage{storage.type, storage.granularity};
    };
    entry = {.tensor = entry.tensor,
             .layer = entry.layer,
             .role = entry.role,
             .model = entry.model ? std::optional(kind(*entry.model)) : std::nullopt,
             .target = entry.target ? std::optional(kind(*entry.target)) : std::nullopt,
             .rule = without_scales(entry.rule),
             .cost_db = entry.cost_db};
  }
  // The notes tell where the data lies and how it was prepared.
  analysis.provenance.notes = {
      "This analysis is redacted: it holds ratios and counts, but no value of a weight, an input "
      "or "
      "another tensor."};
  analysis.provenance.redacted = true;
  return analysis;
}

}  // namespace quantscope
