#pragma once

// Each struct of an Analysis, described once for the JSON writer and for the bundle's writer and
// reader: `fields(value, visit)` calls `visit(key, member)` for every member.
//
// The structured bindings stop compiling when a struct gains a member that is not listed here.
// Keys are a released format: add new ones, but never rename one or change what it means.

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "core/analysis/analysis.h"
#include "core/analysis/language_fields.h"

namespace quantscope::inline analysis {

template <typename T>
concept Optional = Is<T, std::optional<typename T::value_type>>;

template <typename T>
concept List = Is<T, std::vector<typename T::value_type>>;

/// The long lists of numbers: a figure per channel, a histogram's counts, a plane, or pixels.
template <typename T>
concept Column =
    Is<T, std::vector<float>> || Is<T, std::vector<uint64_t>> || Is<T, std::vector<uint8_t>>;

/// What only the viewer has a use for.
template <typename T>
concept Pictorial =
    Is<T, Excerpts> || Is<T, std::optional<Picture>> || Is<T, std::optional<Answers>>;

/// For shards. JSON has it as a list.
void fields(Is<Range> auto& range, auto&& visit) {
  auto& [min, max] = range;
  visit("min", min);
  visit("max", max);
}

void fields(Is<ErrorFigures> auto& figures, auto&& visit) {
  auto& [sqnr_db, noise_to_signal, cosine, mse, mean_abs, max_abs, mean_shift, reference_range,
         candidate_range, elements, non_finite, new_non_finite, mismatches] = figures;
  visit("sqnr_db", sqnr_db);
  visit("noise_to_signal", noise_to_signal);
  visit("cosine", cosine);
  visit("mse", mse);
  visit("mean_abs", mean_abs);
  visit("max_abs", max_abs);
  visit("mean_shift", mean_shift);
  visit("reference_range", reference_range);
  visit("candidate_range", candidate_range);
  visit("elements", elements);
  visit("non_finite", non_finite);
  visit("new_non_finite", new_non_finite);
  visit("mismatches", mismatches);
}

void fields(Is<Bins> auto& bins, auto&& visit) {
  auto& [start, width, counts] = bins;
  visit("start", start);
  visit("width", width);
  visit("counts", counts);
}

void fields(Is<Histograms> auto& histograms, auto&& visit) {
  auto& [reference, candidate] = histograms;
  visit("reference", reference);
  visit("candidate", candidate);
}

void fields(Is<ChannelErrors> auto& errors, auto&& visit) {
  auto& [sqnr_db, cosine, mse, mean_abs, max_abs, mean_shift, candidate_min, candidate_max,
         non_finite] = errors;
  visit("sqnr_db", sqnr_db);
  visit("cosine", cosine);
  visit("mse", mse);
  visit("mean_abs", mean_abs);
  visit("max_abs", max_abs);
  visit("mean_shift", mean_shift);
  visit("candidate_min", candidate_min);
  visit("candidate_max", candidate_max);
  visit("non_finite", non_finite);
}

void fields(Is<WorstChannel> auto& channel, auto&& visit) {
  auto& [index, histograms] = channel;
  visit("index", index);
  visit("histograms", histograms);
}

void fields(Is<Channels> auto& channels, auto&& visit) {
  auto& [axis, reference_min, reference_max, clipped, codes_used, error, isolated, worst] =
      channels;
  visit("axis", axis);
  visit("reference_min", reference_min);
  visit("reference_max", reference_max);
  visit("clipped", clipped);
  visit("codes_used", codes_used);
  visit("error", error);
  visit("isolated", isolated);
  visit("worst", worst);
}

void fields(Is<Storage> auto& storage, auto&& visit) {
  auto& [type, granularity, scale, zero_point, limits] = storage;
  visit("type", type);
  visit("granularity", granularity);
  visit("scale", scale);
  visit("zero_point", zero_point);
  visit("limits", limits);
}

void fields(Is<ChannelScales> auto& table, auto&& visit) {
  auto& [axis, scales, zero_points] = table;
  visit("axis", axis);
  visit("scales", scales);
  visit("zero_points", zero_points);
}

void fields(Is<Distribution> auto& distribution, auto&& visit) {
  auto& [shape, histograms, storage, clipped, codes_used, codes_available, channels, rescaled,
         channel_scales] = distribution;
  visit("shape", shape);
  visit("storage", storage);
  visit("clipped", clipped);
  visit("codes_used", codes_used);
  visit("codes_available", codes_available);
  visit("rescaled", rescaled);
  visit("histograms", histograms);
  visit("channels", channels);
  visit("channel_scales", channel_scales);
}

void fields(Is<SampleMetrics> auto& metrics, auto&& visit) {
  auto& [cosine, max_abs, mean_abs, rmse, relative_distance, kl_divergence, sum_relative,
         max_relative, mean_relative, reference_mean, reference_std, candidate_mean,
         candidate_std] = metrics;
  visit("cosine", cosine);
  visit("max_abs", max_abs);
  visit("mean_abs", mean_abs);
  visit("rmse", rmse);
  visit("relative_distance", relative_distance);
  visit("kl_divergence", kl_divergence);
  visit("sum_relative", sum_relative);
  visit("max_relative", max_relative);
  visit("mean_relative", mean_relative);
  visit("reference_mean", reference_mean);
  visit("reference_std", reference_std);
  visit("candidate_mean", candidate_mean);
  visit("candidate_std", candidate_std);
}

void fields(Is<DumpMatch> auto& match, auto&& visit) {
  auto& [reference_file, type, layout, confidence, basis] = match;
  visit("reference_file", reference_file);
  visit("type", type);
  visit("layout", layout);
  visit("confidence", confidence);
  visit("basis", basis);
}

void fields(Is<Replay> auto& replay, auto&& visit) {
  auto& [largest, unexplained, diverges, fault] = replay;
  visit("largest", largest);
  visit("unexplained", unexplained);
  visit("diverges", diverges);
  visit("fault", fault);
}

void fields(Is<DifferingCode> auto& code, auto&& visit) {
  auto& [sample, at, reference, candidate] = code;
  visit("sample", sample);
  visit("at", at);
  visit("reference", reference);
  visit("candidate", candidate);
}

void fields(Is<CodeDifferences> auto& differences, auto&& visit) {
  auto& [differing, largest, first] = differences;
  visit("differing", differing);
  visit("largest", largest);
  visit("first", first);
}

void fields(Is<Picture> auto& picture, auto&& visit) {
  auto& [width, height, rgb] = picture;
  visit("width", width);
  visit("height", height);
  visit("rgb", rgb);
}

void fields(Is<Plane> auto& plane, auto&& visit) {
  auto& [sample, sample_name, shape, axis, channel, row_step, column_step, reference, candidate,
         range] = plane;
  visit("sample", sample);
  visit("sample_name", sample_name);
  visit("shape", shape);
  visit("axis", axis);
  visit("channel", channel);
  visit("row_step", row_step);
  visit("column_step", column_step);
  visit("reference", reference);
  visit("candidate", candidate);
  visit("range", range);
}

void fields(Is<WorstElement> auto& element, auto&& visit) {
  auto& [sample, at, reference, candidate] = element;
  visit("sample", sample);
  visit("at", at);
  visit("reference", reference);
  visit("candidate", candidate);
}

void fields(Is<Excerpts> auto& excerpts, auto&& visit) {
  auto& [planes, worst_elements] = excerpts;
  visit("planes", planes);
  visit("worst_elements", worst_elements);
}

void fields(Is<LayerResult> auto& layer, auto&& visit) {
  auto& [tensor, node, nodes, op_type, inputs, candidate_tensor, method, accumulated, isolated,
         isolated_missing, distribution, dumped, replay, code_differences, first_sample,
         accumulated_excerpts, isolated_excerpts, impact, block, role, is_auxiliary] = layer;
  visit("tensor", tensor);
  visit("node", node);
  visit("nodes", nodes);
  visit("op_type", op_type);
  visit("inputs", inputs);
  visit("candidate_tensor", candidate_tensor);
  visit("method", method);
  visit("accumulated", accumulated);
  visit("isolated", isolated);
  visit("isolated_missing", isolated_missing);
  fields(distribution, visit);
  visit("dumped", dumped);
  visit("replay", replay);
  visit("code_differences", code_differences);
  visit("first_sample", first_sample);
  visit("accumulated_excerpts", accumulated_excerpts);
  visit("isolated_excerpts", isolated_excerpts);
  visit("impact", impact);
  visit("block", block);
  visit("role", role);
  visit("auxiliary", is_auxiliary);
}

void fields(Is<WeightResult> auto& weight, auto&& visit) {
  auto& [tensor, candidate_tensor, layer, error, distribution] = weight;
  visit("tensor", tensor);
  visit("candidate_tensor", candidate_tensor);
  visit("layer", layer);
  fields(error, visit);
  fields(distribution, visit);
}

void fields(Is<Slice> auto& slice, auto&& visit) {
  auto& [axis, index, sqnr_db, collapsed, counts] = slice;
  visit("axis", axis);
  visit("index", index);
  visit("sqnr_db", sqnr_db);
  visit("collapsed", collapsed);
  visit("counts", counts);
}

void fields(Is<OutputResult> auto& output, auto&& visit) {
  auto& [name, candidate_name, error, identical, worst_slice, task, top1_agreement, agreement,
         agreement_interval, is_main, language] = output;
  visit("name", name);
  visit("candidate_name", candidate_name);
  fields(error, visit);
  visit("identical", identical);
  visit("worst_slice", worst_slice);
  visit("task", task);
  visit("top1_agreement", top1_agreement);
  visit("agreement", agreement);
  visit("agreement_interval", agreement_interval);
  visit("main", is_main);
  fields(language, visit);
}

void fields(Is<Prediction> auto& prediction, auto&& visit) {
  auto& [label, name, score, across, down, is_disputed] = prediction;
  visit("label", label);
  visit("name", name);
  visit("score", score);
  visit("across", across);
  visit("down", down);
  visit("disputed", is_disputed);
}

void fields(Is<Answer> auto& answer, auto&& visit) {
  auto& [predictions, mask] = answer;
  visit("predictions", predictions);
  visit("mask", mask);
}

void fields(Is<Answers> auto& answers, auto&& visit) {
  auto& [reference, candidate] = answers;
  visit("reference", reference);
  visit("candidate", candidate);
}

void fields(Is<SampleResult> auto& sample, auto&& visit) {
  auto& [index, name, sqnr_db, non_finite, reference_class, candidate_class, label, thumbnail,
         answers] = sample;
  visit("index", index);
  visit("name", name);
  visit("sqnr_db", sqnr_db);
  visit("non_finite", non_finite);
  visit("reference_class", reference_class);
  visit("candidate_class", candidate_class);
  visit("label", label);
  visit("thumbnail", thumbnail);
  visit("answers", answers);
}

void fields(Is<Accuracy> auto& accuracy, auto&& visit) {
  auto& [reference, candidate, reference_interval, candidate_interval, drop_interval] = accuracy;
  visit("reference", reference);
  visit("candidate", candidate);
  visit("reference_interval", reference_interval);
  visit("candidate_interval", candidate_interval);
  visit("drop_interval", drop_interval);
}

void fields(Is<Unmatched> auto& unmatched, auto&& visit) {
  auto& [side, name, reason] = unmatched;
  visit("side", side);
  visit("name", name);
  visit("reason", reason);
}

void fields(Is<Verdict> auto& verdict, auto&& visit) {
  auto& [status, summary] = verdict;
  visit("status", status);
  visit("summary", summary);
}

void fields(Is<Gap> auto& gap, auto&& visit) {
  auto& [kind, reason, next_step] = gap;
  visit("kind", kind);
  visit("reason", reason);
  visit("next_step", next_step);
}

void fields(Is<ModelSummary> auto& model, auto&& visit) {
  auto& [file, form, producer, is_dump, fingerprint] = model;
  visit("file", file);
  visit("form", form);
  visit("producer", producer);
  visit("is_dump", is_dump);
  visit("fingerprint", fingerprint);
}

void fields(Is<ProviderRun> auto& run, auto&& visit) {
  auto& [name, options, nodes, cpu_nodes] = run;
  visit("name", name);
  visit("options", options);
  visit("nodes", nodes);
  visit("cpu_nodes", cpu_nodes);
}

void fields(Is<Provenance> auto& provenance, auto&& visit) {
  auto& [version, runtime, reference, candidate, fusion, notes, provider, redacted, normalization] =
      provenance;
  visit("version", version);
  visit("runtime", runtime);
  visit("reference", reference);
  visit("candidate", candidate);
  visit("fusion", fusion);
  visit("notes", notes);
  visit("provider", provider);
  visit("redacted", redacted);
  visit("normalization", normalization);
}

void fields(Is<MapEntry> auto& entry, auto&& visit) {
  auto& [file, tensor, type, layout, scale, zero_point, basis] = entry;
  visit("file", file);
  visit("tensor", tensor);
  visit("type", type);
  visit("layout", layout);
  visit("scale", scale);
  visit("zero_point", zero_point);
  visit("basis", basis);
}

void fields(Is<PassResult> auto& pass, auto&& visit) {
  auto& [name, changed, sqnr_db, kept, summary] = pass;
  visit("name", name);
  visit("changed", changed);
  visit("sqnr_db", sqnr_db);
  visit("kept", kept);
  visit("summary", summary);
}

void fields(Is<AuditEntry> auto& entry, auto&& visit) {
  auto& [tensor, layer, role, model, target, model_scale, target_scale, rule, cost_db] = entry;
  visit("tensor", tensor);
  visit("layer", layer);
  visit("role", role);
  visit("model", model);
  visit("target", target);
  visit("model_scale", model_scale);
  visit("target_scale", target_scale);
  visit("rule", rule);
  visit("cost_db", cost_db);
}

void fields(Is<Obstacle> auto& obstacle, auto&& visit) {
  auto& [kind, node, op_type, summary] = obstacle;
  visit("kind", kind);
  visit("node", node);
  visit("op_type", op_type);
  visit("summary", summary);
}

void fields(Is<Alternative> auto& alternative, auto&& visit) {
  auto& [summary, options, caveat, sqnr_db] = alternative;
  visit("summary", summary);
  visit("options", options);
  visit("caveat", caveat);
  visit("sqnr_db", sqnr_db);
}

void fields(Is<TargetRun> auto& run, auto&& visit) {
  auto& [name, options, checked_against, runtime_nodes, obstacles, model_db, target_db, fixed_db,
         alternatives] = run;
  visit("name", name);
  visit("options", options);
  visit("checked_against", checked_against);
  visit("runtime_nodes", runtime_nodes);
  visit("obstacles", obstacles);
  visit("model_db", model_db);
  visit("target_db", target_db);
  visit("fixed_db", fixed_db);
  visit("alternatives", alternatives);
}

void fields(Is<Remedy> auto& remedy, auto&& visit) {
  auto& [summary, args, xslim] = remedy;
  visit("summary", summary);
  visit("args", args);
  visit("xslim", xslim);
}

void fields(Is<Change> auto& change, auto&& visit) {
  auto& [before, after] = change;
  visit("before", before);
  visit("after", after);
}

void fields(Is<Proof> auto& proof, auto&& visit) {
  auto& [before_db, after_db, of_slice, samples, agreement, accuracy, output, kl, pooled_cosine,
         wer] = proof;
  visit("before_db", before_db);
  visit("after_db", after_db);
  visit("of_slice", of_slice);
  visit("output", output);
  visit("samples", samples);
  visit("agreement", agreement);
  visit("accuracy", accuracy);
  visit("kl", kl);
  visit("pooled_cosine", pooled_cosine);
  visit("wer", wer);
}

void fields(Is<Cost> auto& cost, auto&& visit) {
  auto& [wide_share, bytes, boundaries, latency_ms] = cost;
  visit("wide_share", wide_share);
  visit("bytes", bytes);
  visit("boundaries", boundaries);
  visit("latency_ms", latency_ms);
}

void fields(Is<RemedyCost> auto& cost, auto&& visit) {
  auto& [before, after, is_free] = cost;
  visit("before", before);
  visit("after", after);
  visit("free", is_free);
}

void fields(Is<Finding> auto& finding, auto&& visit) {
  auto& [cause, tensors, is_global, summary, remedy, proof, proof_missing, cost] = finding;
  visit("cause", cause);
  visit("tensors", tensors);
  visit("global", is_global);
  visit("summary", summary);
  visit("remedy", remedy);
  visit("proof", proof);
  visit("proof_missing", proof_missing);
  visit("cost", cost);
}

void fields(Is<ImpactShare> auto& part, auto&& visit) {
  auto& [name, layers, share] = part;
  visit("name", name);
  visit("layers", layers);
  visit("share", share);
}

void fields(Is<LadderStage> auto& rung, auto&& visit) {
  auto& [stage, sqnr_db, agreement, missing] = rung;
  visit("stage", stage);
  visit("sqnr_db", sqnr_db);
  visit("agreement", agreement);
  visit("missing", missing);
}

void fields(Is<Attempt> auto& attempt, auto&& visit) {
  auto& [step, summary, sqnr_db, figure, cost, kept, chosen] = attempt;
  visit("step", step);
  visit("summary", summary);
  visit("sqnr_db", sqnr_db);
  visit("figure", figure);
  visit("cost", cost);
  visit("kept", kept);
  visit("chosen", chosen);
}

void fields(Is<Tuning> auto& tuning, auto&& visit) {
  auto& [goal, figure, met, stopped, search_samples, curve] = tuning;
  visit("goal", goal);
  visit("figure", figure);
  visit("met", met);
  visit("stopped", stopped);
  visit("search_samples", search_samples);
  visit("curve", curve);
}

void fields(Is<AsDeployed> auto& deployed, auto&& visit) {
  auto& [reference_bytes, candidate_bytes, reference_ms, candidate_ms, standard_db, deployed_db,
         samples, float_nodes, time_by_operator, failure] = deployed;
  visit("reference_bytes", reference_bytes);
  visit("candidate_bytes", candidate_bytes);
  visit("reference_ms", reference_ms);
  visit("candidate_ms", candidate_ms);
  visit("standard_db", standard_db);
  visit("deployed_db", deployed_db);
  visit("samples", samples);
  visit("float_nodes", float_nodes);
  visit("time_by_operator", time_by_operator);
  visit("failure", failure);
}

void fields(Is<Analysis> auto& analysis, auto&& visit) {
  auto& [verdict, samples, outputs, accuracy, layers, weights, unmatched, first_divergence,
         worst_samples, warnings, provenance, map, passes, target, audit, findings, ladder,
         ladder_samples, impact_samples, tuning, gaps, findings_missing, examples, impact_by_role,
         impact_by_block, deployed] = analysis;
  visit("verdict", verdict);
  visit("gaps", gaps);
  visit("samples", samples);
  visit("outputs", outputs);
  visit("accuracy", accuracy);
  visit("layers", layers);
  visit("weights", weights);
  visit("unmatched", unmatched);
  visit("first_divergence", first_divergence);
  visit("worst_samples", worst_samples);
  visit("warnings", warnings);
  visit("provenance", provenance);
  visit("map", map);
  visit("passes", passes);
  visit("target", target);
  visit("audit", audit);
  visit("findings", findings);
  visit("findings_missing", findings_missing);
  visit("ladder", ladder);
  visit("ladder_samples", ladder_samples);
  visit("impact_samples", impact_samples);
  visit("impact_by_role", impact_by_role);
  visit("impact_by_block", impact_by_block);
  visit("tuning", tuning);
  visit("examples", examples);
  visit("deployed", deployed);
}

}  // namespace quantscope::inline analysis
