#include <algorithm>
#include <format>
#include <map>

#include "core/base/strings.h"
#include "core/diagnose/diagnose.h"
#include "core/encodings/form.h"
#include "core/encodings/lifting/lift.h"
#include "core/graph/layers.h"
#include "core/jobs/inspect/inspect_parts.h"
#include "core/jobs/inspect/model_warnings.h"
#include "core/jobs/json_text.h"
#include "core/report/diagnosis_sections.h"

namespace quantscope::jobs {
namespace {

using report::outline::Content;

/// Adds the model's inputs or its outputs to the table, and returns them.
Json list_ends(const Graph& graph, const std::vector<std::string>& names, const std::string& role,
               report::outline::Section& table) {
  Json ends = Json::array();
  for (const std::string& name : names) {
    const auto declared = graph.types.find(name);
    const ValueType type = declared == graph.types.end() ? ValueType() : declared->second;
    const bool is_typed = type.element != ElementType::undefined;
    Json shape = type.shape ? Json(*type.shape) : Json();
    std::ranges::replace(shape, Json(kDynamic), Json());
    ends.push_back({{"name", name},
                    {"type", is_typed ? Json(name_of(type.element)) : Json()},
                    {"shape", shape}});
    table.add_row({{name},
                   {role},
                   {is_typed ? std::string(name_of(type.element)) : "?"},
                   {type.shape ? describe(*type.shape) : "?"}});
  }
  return ends;
}

struct Census {
  std::map<std::string, size_t> operators;
  size_t nodes = 0;
  uint64_t constant_elements = 0;

  explicit Census(const Graph& whole) {
    for_each_graph(whole, [&](const Graph& graph) {
      nodes += graph.nodes.size();
      for (const Node& node : graph.nodes) ++operators[node.op_type];
      for (const auto& [name, tensor] : graph.constants) constant_elements += tensor.size();
    });
  }

  /// "53 Conv, 49 Relu"
  std::string most_frequent_first() const {
    std::vector<std::pair<std::string, size_t>> ranked(operators.begin(), operators.end());
    std::ranges::stable_sort(ranked, std::greater(), [](auto& entry) { return entry.second; });
    std::vector<std::string> parts;
    for (const auto& [op_type, count] : ranked)
      parts.push_back(std::format("{} {}", count, op_type));
    return join(parts);
  }
};

std::string origin_of(const Model& model) {
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : model.opsets) {
    opsets.push_back(std::format("{} {}", domain.empty() ? "ONNX" : domain, version));
  }
  return std::format("Written by {}, with the opsets {}.",
                     model.producer.empty() ? "an unnamed tool" : model.producer, join(opsets));
}

}  // namespace

Inspection inspect_model(const Model& model) {
  const Graph& graph = model.graph;
  const Lifted lifted = lift(graph);
  std::vector<Layer> layers = find_layers(lifted.graph);
  std::erase_if(layers, [](const Layer& layer) { return layer.is_input(); });
  const auto quantized = std::ranges::count_if(layers, [&](const Layer& layer) {
    return lifted.stored.at(layer.tensor).encoding.has_value();
  });
  const Census census(graph);
  const std::string form = form_name(form_of(graph));
  const std::vector<std::string> warnings = model_warnings(graph, lifted);
  const Analysis diagnosis{.findings = diagnose::data_free_findings(model)};
  report::outline::Section ends{.title = "Inputs and outputs",
                                .columns = {{"Name", Content::name, true},
                                            {"Role", Content::words, true},
                                            {"Type", Content::words, true},
                                            {"Shape", Content::words, true}}};

  Inspection inspection;
  inspection.json = json_text({{"kind", "model"},
                               {"path", model.path},
                               {"form", form},
                               {"producer", model.producer},
                               {"opsets", model.opsets},
                               {"inputs", list_ends(graph, graph.inputs, "input", ends)},
                               {"outputs", list_ends(graph, graph.outputs, "output", ends)},
                               {"nodes", census.nodes},
                               {"operators", census.operators},
                               {"layers", layers.size()},
                               {"quantized_layers", quantized},
                               {"constant_elements", census.constant_elements},
                               {"findings", Json::parse(to_json(diagnosis))["findings"]},
                               {"warnings", warnings}});
  add_list(inspection, std::format("{}: an ONNX model ({})", model.path, form),
           {origin_of(model),
            std::format("{}, {} of them with quantized results; {} in constants.",
                        counted(layers.size(), "layer"), quantized,
                        counted(census.constant_elements, "element")),
            std::format("{}: {}.", counted(census.nodes, "node"), census.most_frequent_first())});
  inspection.sections.push_back(std::move(ends));
  if (!diagnosis.findings.empty())
    inspection.sections.push_back(report::outline::findings(diagnosis.findings));
  add_list(inspection, "Warnings", warnings, report::outline::Tone::warning);
  return inspection;
}

}  // namespace quantscope::jobs
