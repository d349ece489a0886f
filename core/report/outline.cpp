#include "core/report/outline.h"

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "core/analysis/audit_summary.h"
#include "core/analysis/judging/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/deployed_sections.h"
#include "core/report/diagnosis_sections.h"
#include "core/report/dump_sections.h"
#include "core/report/language_sections.h"
#include "core/report/table_maker.h"
#include "core/report/target_sections.h"

namespace quantscope::report::outline {
namespace {

bool exact(const ErrorFigures& error) {
  return error.new_non_finite == 0 && error.sqnr_db.value_or(kMaxSqnrDb) >= kMaxSqnrDb;
}

/// For our own words, which start with a small ASCII letter.
std::string capitalized(std::string_view phrase) {
  return static_cast<char>(phrase.front() - 'a' + 'A') + std::string(phrase.substr(1));
}

using enum Content;

Section outputs(const Analysis& analysis, size_t limit) {
  const std::vector<OutputResult>& all = analysis.outputs;
  const auto scored = std::ranges::find_if(all, [](auto& row) { return row.task != Task::none; });
  const Task task = scored == all.end() ? Task::none : scored->task;

  std::vector<const OutputResult*> rows = rank_outputs(analysis);
  const size_t caches = std::erase_if(rows, [](const OutputResult* row) {
    return !row->is_main && row->name.starts_with("present");
  });
  TableMaker table("Outputs", rows, limit);
  table.add("Output", name, [](auto& row) { return row.name; }, kEssential);
  table.add("SQNR", number, [](auto& row) { return error_cell(row.error); }, kEssential);
  table.add(capitalized(agreement_name(task)), number, agreement_cell);
  table.add("95% interval", number,
            [](auto& row) { return interval_cell(row.agreement_interval); });
  table.add("Worst slice", words, [](auto& row) { return slice_cell(row.worst_slice); });
  table.add("Cosine", number, [](auto& row) { return cosine_cell(row.error.cosine); });
  table.add("Max error", number, [](auto& row) { return number_cell(row.error.max_abs); });
  std::vector<std::string> others;
  for (const OutputResult* output : rows) {
    if (!output->is_main) others.push_back("'" + output->name + "'");
  }
  if (caches > 0) others.push_back(counted(caches, "cache"));
  return table.finish(others.empty() ? "" : "The verdict leaves out " + join(others) + ".");
}

Section steps(const Analysis& analysis) {
  const auto outcome = [](const PassResult& row) {
    return row.kept ? Cell{row.summary}
                    : Cell{"undone, as it made the outputs worse", Tone::warning};
  };
  TableMaker table("Steps", in_order(analysis.passes), SIZE_MAX);
  table.add("Step", words, [](auto& row) { return row.name; }, kEssential);
  // Only the steps of simplification are measured in SQNR for every task.
  table.add(
      score_heading(analysis) == "SQNR" ? "SQNR" : "Score", number,
      [](auto& row) { return sqnr_cell(row.sqnr_db); }, kEssential);
  table.add("What it did", name, outcome, kEssential);
  return table.finish();
}

TableMaker<LayerResult> layer_table(std::string title, std::vector<const LayerResult*> rows,
                                    const Analysis& analysis, size_t limit) {
  const auto isolated = [](auto& row) { return row.isolated ? error_cell(*row.isolated) : Cell{}; };
  const auto impact = [&](auto& row) {
    return row.impact ? score_cell(analysis, *row.impact) : Cell{};
  };
  TableMaker table(std::move(title), std::move(rows), limit);
  table.add("Layer", name, [](auto& row) { return row.tensor; }, kEssential);
  table.add("Op", words, [](auto& row) { return row.op_type; });
  table.add("Role", words, role_text);
  table.add("Replay", number, [](auto& row) { return replay_cell(row.replay); }, kEssential);
  table.add("Isolated", number, isolated, kEssential);
  table.add(
      "Accumulated", number, [](auto& row) { return error_cell(row.accumulated); }, kEssential);
  table.add("Impact", number, impact, kEssential);
  table.add("Clipped", number, [](auto& row) { return share_cell(row.distribution.clipped); });
  table.add("Codes", number, [](auto& row) { return codes_cell(row.distribution); });
  return table;
}

std::string legend_of_layers(const Analysis& analysis) {
  const auto any = [&](auto figure) {
    return std::ranges::any_of(analysis.layers,
                               [&](auto& row) { return (row.*figure).has_value(); });
  };
  std::string legend;
  if (any(&LayerResult::replay)) {
    legend =
        "Replay is the largest difference between the device's result and that of the reference's "
        "layer on the device's own inputs. ";
  }
  legend += any(&LayerResult::isolated)
                ? "Isolated is the SQNR of a layer by itself; accumulated is that"
                : "A layer's accumulated error is the SQNR";
  legend += " of the whole model up to it. ";
  if (any(&LayerResult::impact)) {
    legend += std::format(
        "Impact is the outputs' {} with only this layer quantized, over {}. ",
        score_heading(analysis) == "Pooled cosine" ? "pooled cosine" : score_heading(analysis),
        counted(analysis.impact_samples, "sample"));
  }
  return legend + "A longer bar means more error.";
}

Section worst_layers(const Analysis& analysis, size_t limit) {
  std::vector<const LayerResult*> rows = rank_layers(analysis);
  std::erase_if(rows, [](const LayerResult* row) { return row->is_auxiliary; });
  const auto flawless = [](const LayerResult* row) {
    return exact(row->accumulated) && (!row->isolated || exact(*row->isolated));
  };
  if (std::ranges::all_of(rows, flawless)) return {};
  return layer_table("Worst layers", std::move(rows), analysis, limit)
      .finish(legend_of_layers(analysis));
}

Section all_layers(const Analysis& analysis) {
  const std::string title = counted(analysis.layers.size(), "layer") + " in graph order";
  return layer_table(title, in_order(analysis.layers), analysis, SIZE_MAX).appendix();
}

Cell worst_channel_cell(const WeightResult& weight) {
  const std::optional<Channels>& channels = weight.distribution.channels;
  if (!channels || channels->worst.empty()) return {};
  const size_t index = channels->worst.front().index;
  if (index >= channels->error.sqnr_db.size()) return {};
  Cell cell = sqnr_cell(channels->error.sqnr_db[index]);
  if (!cell.text.empty()) cell.text += std::format(" at index {}", index);
  return cell;
}

Section worst_weights(const Analysis& analysis, size_t limit) {
  if (std::ranges::all_of(analysis.weights, exact, &WeightResult::error)) return {};
  std::vector<const WeightResult*> weights = rank_weights(analysis);
  // A corrected bias is far from the original on purpose, and would fill the table.
  const bool has_corrected_biases =
      std::ranges::any_of(analysis.passes, [](const PassResult& pass) {
        return pass.kept && (pass.name == "correct_biases" || pass.name.starts_with("round_"));
      });
  if (has_corrected_biases)
    std::erase_if(weights, [](auto* row) { return row->distribution.shape.size() == 1; });
  TableMaker table("Worst weights", std::move(weights), limit);
  table.add("Weight", name, [](auto& row) { return name_of(row); }, kEssential);
  table.add("SQNR", number, [](auto& row) { return error_cell(row.error); }, kEssential);
  table.add("Median channel", number, [](auto& row) { return sqnr_cell(median_channel_db(row)); });
  table.add("Stored as", words, [](auto& row) { return storage_cell(row.distribution.storage); });
  table.add("Worst channel", words, worst_channel_cell);
  table.add("Layer", name, [](auto& row) { return row.layer; });
  return table.finish(has_corrected_biases ? "The biases are left out." : "");
}

Section worst_samples(const Analysis& analysis, size_t limit) {
  if (analysis.samples < 2 || analysis.verdict.status == Status::identical) return {};
  const auto title = [](const SampleResult& row) {
    return row.name.empty() ? std::format("sample {}", row.index) : row.name;
  };
  const auto error = [](const SampleResult& row) {
    return error_cell({.sqnr_db = row.sqnr_db, .new_non_finite = row.non_finite});
  };
  const auto candidate_class = [](const SampleResult& row) {
    Cell cell = integer_cell(row.candidate_class);
    if (row.candidate_class != row.reference_class) cell.tone = Tone::bad;
    return cell;
  };
  std::vector<const SampleResult*> rows = in_order(analysis.worst_samples);
  rows.resize(std::min(rows.size(), limit));
  TableMaker table("Worst samples", std::move(rows), limit);
  table.add("Sample", name, title, kEssential);
  table.add("SQNR", number, error, kEssential);
  table.add("Reference class", number, [](auto& row) { return integer_cell(row.reference_class); });
  table.add("Candidate class", number, candidate_class);
  table.add("Label", number, [](auto& row) { return integer_cell(row.label); });
  return table.finish();
}

/// One item for each reason, as a reason often covers hundreds of tensors.
class Reasons {
 public:
  void add(const std::string& reason, const std::string& tensor) {
    tensors_[reason].push_back(tensor);
  }

  Section section(std::string title, size_t limit) const {
    constexpr size_t kNamed = 3;
    Section section{.title = std::move(title)};
    for (const auto& [reason, tensors] : tensors_) {
      if (section.items.size() == limit) {
        section.footnote = "There are more; --json lists them all.";
        break;
      }
      std::string names = join(std::span(tensors).first(std::min(kNamed, tensors.size())));
      if (tensors.size() > kNamed) names += std::format(" and {} more", tensors.size() - kNamed);
      section.items.push_back(names + reason);
    }
    return section;
  }

 private:
  std::map<std::string, std::vector<std::string>> tensors_;
};

Section unmatched(const Analysis& analysis, size_t limit) {
  Reasons reasons;
  for (const auto& [side, tensor, reason] : analysis.unmatched) {
    reasons.add(std::format(" ({}): {}", name_of(side), reason), tensor);
  }
  return reasons.section(std::format("Unmatched ({})", analysis.unmatched.size()), limit);
}

Section not_isolated(const Analysis& analysis, size_t limit) {
  // Two dumps never have any.
  if (analysis.provenance.reference.is_dump) return {};
  Reasons reasons;
  for (const LayerResult& layer : analysis.layers) {
    if (!layer.isolated_missing.empty()) reasons.add(": " + layer.isolated_missing, layer.tensor);
  }
  return reasons.section("No isolated error", limit);
}

Section notes(const Analysis& analysis) {
  const Provenance& provenance = analysis.provenance;
  Section section{.title = "Notes", .items = provenance.notes};
  const auto rescaled = std::ranges::count_if(
      analysis.layers, [](auto& layer) { return layer.distribution.rescaled.has_value(); });
  if (rescaled > 0) {
    section.items.push_back(
        std::format("The candidate rescales the channels of {} on purpose; that was undone before "
                    "measuring.",
                    counted(rescaled, "layer")));
  }
  const bool is_unmeasured = analysis.verdict.status == Status::unmeasured;
  const std::string work = is_unmeasured && analysis.layers.empty() && analysis.weights.empty()
                               ? "made this"
                               : std::format("{} {} and {}", is_unmeasured ? "read" : "compared",
                                             counted(analysis.layers.size(), "layer"),
                                             counted(analysis.weights.size(), "weight"));
  section.items.push_back(std::format("Quantscope {} {}{}{}.", provenance.version, work,
                                      provenance.runtime.empty() ? "" : " on " + provenance.runtime,
                                      provenance.fusion ? ", with fusion on" : ""));
  return section;
}

}  // namespace

bool Column::has_bars() const {
  return std::ranges::any_of(cells, [](const Cell& cell) { return cell.bar > 0; });
}

std::vector<Section> sections_of(const Analysis& analysis, const Limits& limits) {
  const auto of_audit = [&](Section section) {
    section.leads = is_audit(analysis);
    return section;
  };
  std::vector<std::string> warnings = analysis.warnings;
  std::ranges::move(deployment_warnings(analysis), std::back_inserter(warnings));
  std::vector<Section> sections = {
      {.title = "Warnings", .items = std::move(warnings), .tone = Tone::warning, .leads = true},
      findings(analysis.findings),
      tuning_curve(analysis),
      of_audit(target_losses(analysis)),
      of_audit(target_options(analysis)),
      of_audit(worst_changes(analysis, limits.layers)),
      of_audit(all_changes(analysis)),
      of_audit(obstacles(analysis, limits.others)),
      language_figures(analysis),
      outputs(analysis, limits.layers),
      as_deployed(analysis),
      steps(analysis),
      ladder(analysis),
      impact_by_role(analysis, limits.others),
      impact_by_block(analysis, limits.others),
      faulty_layers(analysis, limits.others),
      differing_codes(analysis, limits.layers),
      worst_layers(analysis, limits.layers),
      worst_weights(analysis, limits.others),
      worst_samples(analysis, limits.others),
      pairing(analysis, limits.others),
      doubtful_pairs(analysis, limits.others),
      unmatched(analysis, limits.others),
      not_isolated(analysis, limits.others),
      notes(analysis),
      all_obstacles(analysis),
      all_runtime_nodes(analysis),
      all_float_nodes(analysis),
      all_layers(analysis),
      all_pairs(analysis),
      all_unmatched(analysis),
  };
  const std::vector<Section> shown = examples(analysis, limits.others);
  const auto is_outputs = [](const Section& each) { return each.title.starts_with("Outputs"); };
  sections.insert(std::ranges::find_if(sections, is_outputs), shown.begin(), shown.end());
  std::erase_if(sections, [](const Section& section) {
    return section.rows() + section.items.size() + section.cards.size() == 0;
  });
  return sections;
}

std::string subject_of(const Analysis& analysis) {
  const auto title = [](const ModelSummary& model) {
    return model.form.empty() ? model.file : std::format("{} ({})", model.file, model.form);
  };
  const Provenance& run = analysis.provenance;
  const std::string where = analysis.target ? " on " + analysis.target->name : "";
  const std::string subject =
      analysis.verdict.status == Status::unmeasured
          ? title(run.reference) + where
          : std::format("{}{} against {}, {}", title(run.candidate), where, title(run.reference),
                        counted(analysis.samples, "sample"));
  return run.redacted ? subject + ", redacted" : subject;
}

std::string headline_of(const Analysis& analysis) {
  const Status status = analysis.verdict.status;
  if (status != Status::unmeasured) return capitalized(name_of(status));
  return analysis.target ? "Audit" : "One model";
}

Tone tone_of(Status status) {
  if (status == Status::unmeasured || status == Status::inconclusive) return Tone::plain;
  if (status == Status::broken) return Tone::bad;
  return status == Status::degraded ? Tone::warning : Tone::good;
}

}  // namespace quantscope::report::outline
