#include "core/jobs/on_target.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/encodings/form.h"
#include "core/encodings/quantized_graphs.h"
#include "core/encodings/writing/write.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/operators.h"
#include "core/samples/remarks.h"
#include "core/targets/chip_layers.h"
#include "core/targets/obstacles.h"
#include "core/targets/target_file.h"

namespace quantscope::jobs {
namespace {

bool has_quantized_activations(const Graph& graph) {
  const Form form = form_of(graph);
  return form == Form::qdq || form == Form::qoperator;
}

bool has_codes_in_nested_graphs(const Graph& graph) {
  return std::ranges::any_of(holders_in(graph), [&](const Node* node) {
    return has_codes(form_of(Graph{.nodes = {*node}}));
  });
}

std::vector<Obstacle> obstacles_to(EncodedModel model, const targets::Target& target) {
  infer_static_types(model.model);
  return targets::find_obstacles(model, target);
}

/// Also within nested graphs, whose encodings a processor keeps as they are.
std::vector<Obstacle> all_obstacles(const EncodedModel& imported, const Model& written,
                                    const targets::Target& target) {
  std::vector<Obstacle> obstacles = obstacles_to(imported, target);
  if (!target.is_processor()) return obstacles;
  for (Model& part : quantized_graphs(written)) {
    std::ranges::move(obstacles_to(targets::prepare_for_import(target, std::move(part)), target),
                      std::back_inserter(obstacles));
  }
  return obstacles;
}

}  // namespace

OnTarget::OnTarget(EncodedModel quantized, targets::Target chosen)
    : target(std::move(chosen)),
      chip(target.arithmetic),
      prepared(targets::prepare_for_import(std::move(quantized))),
      imported(targets::import_model(prepared, target)),
      model(write_encodings(imported.model.model, imported.model.encodings)),
      obstacles(all_obstacles(imported.model, model, target)),
      runtime_nodes(chip.runtime_nodes(model.graph)) {}

std::vector<std::string> OnTarget::notes() const {
  std::string about = "The target is " + target.name +
                      (target.description.empty() ? "" : ": " + target.description) + ".";
  if (!target.checked_against.empty())
    about += " It was checked against " + target.checked_against + ".";
  if (runtime_nodes.empty()) return {about};
  ByName<size_t> counts;
  for (const Node& node : runtime_nodes) ++counts[node.op_type];
  std::vector<std::string> kinds;
  for (const auto& [op_type, count] : counts) kinds.push_back(std::format("{} {}", count, op_type));
  return {about, "Computed by the runtime in float, and not in the target's integers: " +
                     join(kinds) + "."};
}

std::vector<std::string> OnTarget::warnings() const {
  std::vector<std::string> sentences;
  for (const auto& [kind, what] : {std::pair("rejected", "The compiler will reject"),
                                   {"cpu", "The compiler will leave to the CPU"},
                                   {"overflow", "An accumulator can overflow in"},
                                   {"saturation", "Pairs of products can saturate in"},
                                   {"shift", "A shift is out of range in"}}) {
    std::vector<std::string> nodes;
    for (const Obstacle& obstacle : obstacles) {
      if (obstacle.kind == kind)
        nodes.push_back(std::format("'{}' ({})", obstacle.node, obstacle.op_type));
    }
    if (!nodes.empty()) sentences.push_back(std::format("{} {}.", what, first_few(nodes)));
  }
  const bool has_signed_inputs =
      std::ranges::any_of(targets::find_chip_layers(imported.model), [&](const Layer& layer) {
        return layer.is_quantized && layer.linear &&
               imported.model.encodings.tensors.at(layer.operands()[0]).type == ElementType::int8;
      });
  if (target.arithmetic.saturates_pairs && has_signed_inputs) {
    sentences.emplace_back(
        "This is the worst case: ONNX Runtime turns only some int8 activations into uint8, and "
        "computes the other layers in float, where nothing saturates.");
  }
  return sentences;
}

void OnTarget::report(Analysis& analysis) const {
  TargetRun& run = analysis.target.emplace(
      TargetRun{target.name, target.options, target.checked_against, {}, obstacles});
  for (const Node& node : runtime_nodes) run.runtime_nodes.push_back(node.label());
  analysis.audit = imported.changes;
  const auto is_wide = [](const auto& entry) { return bits_of(entry.second.type) == 16; };
  if (target.is_inexact_in_16_bits && analysis.samples > 0 &&
      std::ranges::any_of(imported.model.encodings.tensors, is_wide)) {
    analysis.gaps.push_back(
        {kInexactTarget,
         std::format("In 16 bits, the products of {} are less exact than these figures assume.",
                     target.name),
         "Compare on the chip or on its maker's simulator, with --provider."});
  }
  prepend(analysis.provenance.notes, notes());
  prepend(analysis.warnings, warnings());
}

void warn_if_unsettled(const targets::Imported& settled, Remarks& remarks) {
  std::vector<std::string> tensors;
  for (const AuditEntry& entry : settled.changes) tensors.push_back(entry.tensor);
  if (tensors.empty()) return;
  remarks.warnings.push_back("The target's rules do not come to rest, so it will still change " +
                             first_few(tensors) + ".");
}

std::optional<targets::Target> target_to_run(const std::string& name, bool fusion,
                                             const Host& host) {
  if (name.empty()) return std::nullopt;
  targets::Target target = targets::load_target(name, host.files);
  if (!fusion && !host.runtime.provider()) return target;
  if (name == targets::kStandardTarget) return std::nullopt;
  throw InputError("--target " + name,
                   std::format("it computes the model itself, and so does {}",
                               fusion ? "--fusion on" : "--provider"),
                   "Give one of the two");
}

EncodedModel lift_for(const targets::Target& target, Model model) {
  const bool runs_dynamic = target.is_processor() && form_of(model.graph) == Form::dynamic;
  if (!has_quantized_activations(model.graph) && !runs_dynamic) {
    throw InputError(model.path,
                     std::format("its form is {}, so it has no scales for a target to import",
                                 form_name(form_of(model.graph))),
                     "Give a Q/DQ or QOperator model, such as from 'quantscope quantize --target " +
                         target.name + "'");
  }
  if (!target.is_processor() && has_codes_in_nested_graphs(model.graph)) {
    throw InputError(model.path,
                     "it has quantized layers within If, Loop or Scan, which " + target.name +
                         " does not import",
                     "Give that network as a model of its own");
  }
  return targets::decode_for(target, std::move(model));
}

std::optional<OnTarget> put_on_target(const Model& model, const std::string& name, bool fusion,
                                      const Host& host) {
  std::optional<targets::Target> target = target_to_run(name, fusion, host);
  if (!target || (name == targets::kStandardTarget && !has_quantized_activations(model.graph)))
    return std::nullopt;
  host.progress.report("Importing for " + target->name, 0, 0);
  return OnTarget(lift_for(*target, model), *target);
}

}  // namespace quantscope::jobs
