#include "core/report/target_sections.h"

#include <algorithm>
#include <format>

#include "core/analysis/audit_summary.h"
#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/table_maker.h"

namespace quantscope::report::outline {
namespace {

using enum Content;

TargetRun run_of(const Analysis& analysis) { return analysis.target.value_or(TargetRun()); }

Section first_of(Section list, size_t limit) {
  if (list.items.size() <= limit) return list;
  list.title += std::format(" ({} of {})", limit, list.items.size());
  list.items.resize(limit);
  list.footnote += "The page and the JSON list them all.";
  return list;
}

}  // namespace

Section target_losses(const Analysis& analysis) {
  const TargetRun run = run_of(analysis);
  if (!run.model_db) return {};
  std::vector<Alternative> rows = {{.summary = "As ONNX defines it", .sqnr_db = run.model_db},
                                   {.summary = "On " + run.name, .sqnr_db = run.target_db}};
  if (run.fixed_db) rows.push_back({.summary = "Fixed, on " + run.name, .sqnr_db = run.fixed_db});
  rows.insert(rows.end(), run.alternatives.begin(), run.alternatives.end());
  const auto change = [&](const Alternative& row) {
    return &row == rows.data()
               ? ""
               : std::format("{:+.1f} dB", row.sqnr_db.value_or(0) - run.model_db.value());
  };
  TableMaker table("Loss on the target", in_order(rows), SIZE_MAX);
  table.add("The model", words, [](auto& row) { return row.summary; }, kEssential);
  table.add("SQNR", number, [](auto& row) { return sqnr_cell(row.sqnr_db); }, kEssential);
  table.add("Change", number, change, kEssential);
  return table.finish("Of the outputs, against the same model with its activations unrounded.");
}

Section target_options(const Analysis& analysis) {
  const TargetRun run = run_of(analysis);
  Section section{.title = "Compiler options"};
  if (!run.options.empty())
    section.items.push_back(std::format("For {}: {}.", run.name, run.options));
  for (const auto& [summary, options, caveat, sqnr_db] : run.alternatives) {
    section.items.emplace_back(trim(std::format("{}: {}. {}", summary, options, caveat)));
  }
  return section;
}

Section worst_changes(const Analysis& analysis, size_t limit) {
  Section section{.title = "What " + run_of(analysis).name + " changes"};
  for (const AuditEntry* entry : rank_changes(analysis)) {
    section.items.push_back(std::format("{}{}: {}.", entry->tensor,
                                        entry->cost_db ? " costs " + decibels(*entry->cost_db) : "",
                                        entry->rule));
    if (entry->cost_db)
      section.footnote = "A cost is what the outputs would lose if that were the only change. ";
  }
  return first_of(std::move(section), limit);
}

Section obstacles(const Analysis& analysis, size_t limit) {
  Section section{.title = "Obstacles"};
  for (const Obstacle& obstacle : run_of(analysis).obstacles)
    section.items.push_back(obstacle.node + ": " + obstacle.summary);
  return first_of(std::move(section), limit);
}

Section all_changes(const Analysis& analysis) {
  const auto stored = [](const std::optional<Storage>& storage) {
    return storage ? storage_cell(storage) : Cell{"float32"};
  };
  TableMaker table(counted(analysis.audit.size(), "change") + " in graph order",
                   in_order(analysis.audit), SIZE_MAX);
  table.add("Tensor", name, [](auto& row) { return row.tensor; }, kEssential);
  table.add("In the model", words, [&](auto& row) { return stored(row.model); });
  table.add("Scale", number, [](auto& row) { return number_cell(row.model_scale); });
  table.add("On the target", words, [&](auto& row) { return stored(row.target); });
  table.add("Scale there", number, [](auto& row) { return number_cell(row.target_scale); });
  table.add("Cost", number, [](auto& row) { return row.cost_db ? decibels(*row.cost_db) : ""; });
  table.add("Rule", name, [](auto& row) { return row.rule; }, kEssential);
  return table.appendix(
      "The columns have ONNX's scales, of the channel that changes most. The rules have the "
      "vendor's notation.");
}

Section all_obstacles(const Analysis& analysis) {
  const TargetRun run = run_of(analysis);
  TableMaker table(counted(run.obstacles.size(), "obstacle"), in_order(run.obstacles), SIZE_MAX);
  table.add("Node", name, [](auto& row) { return row.node; }, kEssential);
  table.add("What happens", name, [](auto& row) { return row.summary; }, kEssential);
  return table.appendix();
}

Section all_runtime_nodes(const Analysis& analysis) {
  const std::vector<std::string> nodes = run_of(analysis).runtime_nodes;
  return {.title = counted(nodes.size(), "node") + " that the runtime computed in float",
          .items = nodes,
          .appendix = true};
}

}  // namespace quantscope::report::outline
