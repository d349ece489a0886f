#include "core/compare/provider_report.h"

#include <format>

#include "core/base/strings.h"

namespace quantscope::compare {
namespace {

/// Providers routinely leave the quantizers and transposes at a graph's edges to the CPU, and these
/// give the same anywhere.
std::vector<std::string> computing_on_cpu(const std::optional<Placement>& placement) {
  std::vector<std::string> nodes;
  if (!placement) return nodes;
  for (const PlacedNode& node : placement->on_cpu) {
    if (node.op_type.ends_with("uantizeLinear") || node.op_type == "Transpose") continue;
    nodes.push_back(std::format("'{}' ({})", node.name, node.op_type));
  }
  return nodes;
}

std::string first_few(std::vector<std::string> nodes) {
  constexpr size_t kListed = 5;
  if (nodes.size() <= kListed) return join(nodes);
  return std::format("{} and {} more", join(std::span(nodes).first(kListed)),
                     nodes.size() - kListed);
}

}  // namespace

void report_provider(const Provider& provider, const Plan& plan, Analysis& analysis) {
  const std::optional<Placement> placement = plan.candidate().runner().placement();
  ProviderRun& run = analysis.provenance.provider.emplace(provider.name);
  for (const auto& [key, value] : provider.options) run.options.push_back(key + "=" + value);
  const std::string options = run.options.empty() ? "" : " (" + join(run.options) + ")";
  std::string note = std::format("The candidate ran on the provider {}{}", provider.name, options);
  if (placement) {
    run.nodes = placement->on_provider;
    for (const PlacedNode& node : placement->on_cpu) run.cpu_nodes.push_back(node.name);
    note += std::format(", which took {} and left {} to the CPU",
                        counted(placement->on_provider, "node"), placement->on_cpu.size());
  } else {
    analysis.warnings.emplace_back(
        "This ONNX Runtime cannot tell which nodes fell back to the CPU, and a provider that "
        "failed "
        "to start looks like a perfect one. Version 1.24 and later can.");
  }
  analysis.provenance.notes.push_back(note + ".");

  const std::vector<std::string> whole = computing_on_cpu(placement);
  const std::vector<std::string> alone = computing_on_cpu(plan.isolated_runner().placement());
  if (!whole.empty()) {
    analysis.warnings.push_back(std::format("{} fell back to the CPU: {}.",
                                            counted(whole.size(), "node"), first_few(whole)));
  }
  if (alone.size() > whole.size()) {
    analysis.warnings.push_back(std::format(
        "With the layers isolated, {} fell back to the CPU: {}. Their isolated error is "
        "not the provider's.",
        counted(alone.size(), "node"), first_few(alone)));
  }
}

}  // namespace quantscope::compare
