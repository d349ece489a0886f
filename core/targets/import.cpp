#include "core/targets/import.h"

#include <algorithm>
#include <format>
#include <ranges>

#include "core/base/error.h"
#include "core/encodings/lifting/decode_model.h"
#include "core/graph/edit.h"
#include "core/graph/operators.h"
#include "core/targets/clamps.h"
#include "core/targets/rules.h"
#include "core/targets/scales.h"

namespace quantscope::targets {
namespace {

/// Where a quantized layer reads what a Reshape, say, made of codes, those are still codes.
void encode_moved_tensors(EncodedModel& model) {
  const Graph& graph = model.model.graph;
  ByName<Encoding>& table = model.encodings.tensors;
  const auto only_moves = [](const Node& node) {
    return moves_elements(node.op_type) &&
           !is_one_of(node.op_type, {"Concat", "Pad", "Resize", "Upsample"});
  };
  NameSet wanted;
  for (const Layer& layer : find_chip_layers(model) | std::views::reverse) {
    if (table.contains(layer.tensor) ||
        (only_moves(layer.head()) && wanted.contains(layer.tensor))) {
      wanted.insert(layer.operands().begin(), layer.operands().end());
    }
  }
  for (const Node& node : graph.nodes) {
    const auto input = table.find(node.input(0));
    if (!only_moves(node) || input == table.end() || !input->second.per_tensor()) continue;
    for (const std::string& output :
         std::span(node.outputs).first(node.is("Split") ? node.outputs.size() : 1)) {
      if (wanted.contains(output)) table.emplace(output, input->second);
    }
  }
}

/// Inputs and outputs of codes, that an Identity already converts to or from the chip's.
NameSet converted_ends(const EncodedModel& model) {
  const GraphIndex index(model.model.graph);
  NameSet ends = model.encodings.coded_ends;
  std::erase_if(ends, [&](const std::string& end) {
    const Node* neighbour = index.is_output(end) ? index.producer(end) : index.sole_reader(end);
    return !neighbour || !neighbour->is("Identity");
  });
  return ends;
}

/// The caller's codes keep their meaning, and are converted to the chip's.
void keep_coded_ends(EncodedModel& model, const ByName<Encoding>& given) {
  for (const std::string& end : converted_ends(model))
    model.encodings.tensors.at(end) = given.at(end);
  Graph& graph = model.model.graph;
  ByName<Encoding>& table = model.encodings.tensors;
  Names names(graph);
  for (const std::string& end : model.encodings.coded_ends) {
    if (table.at(end) == given.at(end)) continue;
    const std::string inner = names.fresh(end + "_on_chip");
    table.emplace(inner, std::exchange(table.at(end), given.at(end)));
    for (Node& node : graph.nodes) {
      redirect_reads(node, {{end, inner}});
      std::ranges::replace(node.outputs, end, inner);
    }
    const bool is_input = std::ranges::count(graph.inputs, end) > 0;
    graph.nodes.insert(is_input ? graph.nodes.begin() : graph.nodes.end(),
                       {"", "Identity", "", {is_input ? end : inner}, {is_input ? inner : end}});
  }
}

void apply_rules(EncodingChangeLog& change_log) {
  fuse_clamps(change_log);
  replace_operators(change_log);
  fit_grids(change_log);
  switch (change_log.target().scales) {
    case Derivation::kept: tie_scales(change_log); break;
    case Derivation::shift_chain: derive_shift_chain(change_log); break;
    case Derivation::from_ranges: derive_from_ranges(change_log); break;
  }
  limit_shifts(change_log);
  fit_biases(change_log);
}

}  // namespace

void give_products_own_constants(EncodedModel& model) {
  Graph& graph = model.model.graph;
  ByName<Encoding>& table = model.encodings.tensors;
  ByName<size_t> readers;
  for (const Node& node : graph.nodes) {
    for (const std::string& name : node.reads()) ++readers[name];
  }
  Names names(graph);
  for (const Layer& layer : find_chip_layers(model)) {
    if (!layer.linear || !table.contains(layer.operands()[1])) continue;
    const LinearLayer& linear = *layer.linear;
    for (const auto& [name_of, own] :
         {std::pair(&LinearLayer::weight_name, &LinearLayer::own_weight),
          std::pair(&LinearLayer::bias_name, &LinearLayer::own_bias)}) {
      const std::string shared = (linear.*name_of)(graph);
      if (shared.empty() || readers[shared]-- == 1) continue;
      (linear.*own)(graph, names);
      if (table.contains(shared)) table.emplace((linear.*name_of)(graph), table.at(shared));
    }
  }
}

EncodedModel decode_for(const Target& target, Model model) {
  if (target.is_processor()) return decode_model(std::move(model));
  EncodedModel decoded = decode_fully(std::move(model));
  for (const auto& [name, encoding] : decoded.encodings.tensors) {
    if (encoding.is_uniform()) continue;
    throw InputError(
        decoded.model.path,
        std::format("'{}' is stored as {}, and {} has only evenly spaced integer codes", name,
                    encoding.levels.empty() ? name_of(encoding.type) : "NF4 or FP4", target.name),
        "Quantize the float model with 'quantscope quantize --target " + target.name + "'");
  }
  return decoded;
}

EncodedModel prepare_for_import(EncodedModel model) {
  restore_clamps(model);
  encode_moved_tensors(model);
  give_products_own_constants(model);
  return model;
}

EncodedModel prepare_for_import(const Target& target, Model model) {
  return prepare_for_import(decode_for(target, std::move(model)));
}

Imported import_model(EncodedModel model, const Target& target) {
  const ByName<Encoding> given = model.encodings.tensors;
  EncodingChangeLog change_log(model, target);
  apply_rules(change_log);
  change_log.round_constants();
  std::vector<AuditEntry> changes = change_log.entries();
  const NameSet off_chip = converted_ends(model);
  std::erase_if(changes, [&](const AuditEntry& entry) { return off_chip.contains(entry.tensor); });
  keep_coded_ends(model, given);
  return {std::move(model), std::move(changes)};
}

void conform(EncodedModel& model, const Target& target) {
  const ByName<Encoding> given = model.encodings.tensors;
  EncodingChangeLog change_log(model, target);
  apply_rules(change_log);
  keep_coded_ends(model, given);
}

}  // namespace quantscope::targets
