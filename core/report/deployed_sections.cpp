#include "core/report/deployed_sections.h"

#include <algorithm>
#include <format>

#include "core/analysis/wording.h"
#include "core/base/strings.h"
#include "core/report/cells.h"
#include "core/report/language_sections.h"

namespace quantscope::report::outline {
namespace {

/// Twice the noise. Other rounding in the integer kernels moves a figure by up to about 2 dB.
constexpr double kLostOnKernelsDb = 3;
/// Above this, a loss is of no interest however large.
constexpr double kHarmlessDb = 50;

/// By more than such a timing varies. A tiny model's time is mostly that of the call.
bool is_slower(const AsDeployed& deployed) {
  constexpr double kLeastRatio = 1.05;
  constexpr double kLeastDifferenceMs = 0.1;
  const std::optional<double>& reference = deployed.reference_ms;
  return reference && deployed.candidate_ms >
                          std::max(kLeastRatio * *reference, *reference + kLeastDifferenceMs);
}

std::string score_text(const Analysis& analysis, double decibels) {
  return score_cell(analysis, {.sqnr_db = decibels}).text;
}

std::string why_slow(const AsDeployed& deployed) {
  constexpr size_t kOperatorsNamed = 3;
  std::vector<std::string> costly;
  double converting = 0;
  for (const ImpactShare& kernel : deployed.time_by_operator) {
    if (costly.size() < kOperatorsNamed)
      costly.push_back(std::format("{} ({})", kernel.name, percent(kernel.share)));
    if (kernel.name.ends_with("uantizeLinear") || kernel.name.starts_with("Reorder") ||
        kernel.name == "Cast" || kernel.name == "Transpose")
      converting += kernel.share;
  }
  std::string text = std::format("Its time goes to {}; {} of it only converts types and layouts.",
                                 join(costly), percent(converting));
  if (!deployed.float_nodes.empty())
    text += std::format(" {} got a float kernel.", counted(deployed.float_nodes.size(), "product"));
  return text;
}

}  // namespace

std::vector<std::string> deployment_warnings(const Analysis& analysis) {
  if (!analysis.deployed) return {};
  const AsDeployed& deployed = *analysis.deployed;
  std::vector<std::string> warnings;
  if (!deployed.failure.empty())
    warnings.push_back("A model could not be measured with ONNX Runtime's default options: " +
                       deployed.failure);
  if (is_slower(deployed)) {
    warnings.push_back(std::format(
        "On this CPU, the candidate takes {:.2f} times as long as the reference. {}",
        deployed.candidate_ms.value() / deployed.reference_ms.value(), why_slow(deployed)));
  }
  if (deployed.standard_db && deployed.deployed_db &&
      *deployed.deployed_db < std::min(*deployed.standard_db, kHarmlessDb) - kLostOnKernelsDb) {
    warnings.push_back(std::format(
        "The candidate scores {} as the ONNX standard defines it, but only {} on this CPU's "
        "kernels. With --fusion on, it is compared on those kernels and the cause is diagnosed.",
        score_text(analysis, *deployed.standard_db), score_text(analysis, *deployed.deployed_db)));
  }
  return warnings;
}

Section as_deployed(const Analysis& analysis) {
  if (!analysis.deployed) return {};
  const AsDeployed& deployed = *analysis.deployed;
  Section table{.title = "As deployed",
                .columns = {{"Figure", Content::words, true},
                            {"Reference", Content::number, true},
                            {"Candidate", Content::number, true}}};
  table.add_row({{"size of the weights"},
                 {size_text(deployed.reference_bytes)},
                 {size_text(deployed.candidate_bytes)}});
  if (!deployed.reference_ms || !deployed.candidate_ms) return table;
  table.add_row({{"latency"},
                 {std::format("{:.2f} ms", *deployed.reference_ms)},
                 {std::format("{:.2f} ms", *deployed.candidate_ms),
                  is_slower(deployed) ? Tone::warning : Tone::plain}});
  table.add_row(
      {{"products on float kernels"}, {"–"}, {std::to_string(deployed.float_nodes.size())}});
  table.footnote = "In ONNX Runtime with its default options, on one thread of this CPU.";
  if (!deployed.standard_db || !deployed.deployed_db) return table;
  table.add_row({{score_heading(analysis)}, {"–"}, {score_text(analysis, *deployed.deployed_db)}});
  table.footnote +=
      std::format(" As the ONNX standard defines the model, the same {} give {}.",
                  counted(deployed.samples, "sample"), score_text(analysis, *deployed.standard_db));
  return table;
}

Section all_float_nodes(const Analysis& analysis) {
  if (!analysis.deployed) return {};
  const std::vector<std::string>& nodes = analysis.deployed->float_nodes;
  return {.title = counted(nodes.size(), "product") + " on float kernels",
          .items = nodes,
          .appendix = true};
}

}  // namespace quantscope::report::outline
