#include "core/jobs/survey_job.h"

#include <format>
#include <utility>

#include "core/align/rows.h"
#include "core/align/weight_pairs.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/diagnose/diagnose.h"
#include "core/encodings/storage.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/inspect/model_warnings.h"
#include "core/jobs/model_summary.h"
#include "core/metrics/pair_tally.h"
#include "core/run/failures.h"

namespace quantscope::jobs {
namespace {

std::string name_of_layer(const align::ProbedModel& model, size_t layer) {
  return align::row_name(model, {.reference = {layer}});
}

/// Inference does not know the vendors' quantized operators, but it knows those they stand for.
ByName<ValueType> float_types(const align::ProbedModel& model) {
  Model plain = model.model();
  plain.graph = model.lifted().graph;
  NameSet defined(plain.graph.inputs.begin(), plain.graph.inputs.end());
  defined.emplace("");
  for (const auto& [name, type] : model.model().graph.types) {
    if (defined.contains(name)) plain.graph.types[name] = type;
  }
  for (Node& node : plain.graph.nodes) {
    node.domain.clear();
    for (const std::string& name : node.reads()) {
      if (!defined.insert(name).second) continue;
      const Tensor* value = model.model().graph.constant(name);
      if (value && value->type() == plain.graph.element_type(name)) {
        plain.graph.constants.emplace(name, *value);
      } else {
        plain.graph.inputs.push_back(name);
      }
    }
    defined.insert(node.outputs.begin(), node.outputs.end());
  }
  infer_types(plain, {});
  return std::move(plain.graph.types);
}

std::optional<Shape> shape_in(const ByName<ValueType>& types, const std::string& tensor) {
  const auto type = types.find(tensor);
  return type == types.end() ? std::nullopt : type->second.shape;
}

LayerResult describe_layer(const align::ProbedModel& model, const ByName<ValueType>& types,
                           size_t index) {
  const Layer& layer = model.layers()[index];
  const Stored& stored = model.stored(index);
  LayerResult row{.tensor = name_of_layer(model, index),
                  .node = layer.is_input() ? layer.tensor : layer.nodes[0]->label(),
                  .op_type = std::string(layer.op_type())};
  for (const Node* node : layer.nodes) row.nodes.push_back(node->label());
  for (const Node& node : stored.quantizer) row.nodes.push_back(node.label());
  for (const size_t input : layer.inputs) row.inputs.push_back(name_of_layer(model, input));
  const std::optional<Shape> shape = shape_in(model.model().graph.types, stored.tap);
  row.distribution.shape = shape.value_or(shape_in(types, layer.tensor).value_or(Shape{kDynamic}));
  if (stored.narrowed_to)
    row.distribution.storage = storage_of(*stored.narrowed_to, stored.encoding);
  return row;
}

/// Measured against itself, which leaves its ranges, its histogram and the codes in use.
WeightResult describe_weight(const Weight& weight, const Layer& layer, bool is_first) {
  const Tensor values = weight.values();
  const auto matrix = is_first ? align::weight_matrix_of(layer, values.shape()) : std::nullopt;
  metrics::PairTally tally(matrix ? std::optional(matrix->output_axis()) : std::nullopt,
                           weight.narrowed_to, weight.encoding);
  tally.error.add(values, values);
  if (weight.encoding) tally.codes.add(weight.stored);

  const ErrorFigures figures = tally.error.figures();
  WeightResult result{.error = {.reference_range = figures.reference_range,
                                .elements = figures.elements,
                                .non_finite = figures.non_finite},
                      .distribution = tally.distribution(nullptr)};
  result.distribution.shape = values.shape();
  result.distribution.histograms.candidate = {};
  if (std::optional<Channels>& channels = result.distribution.channels) {
    channels->error = {};
    channels->worst.clear();
  }
  return result;
}

void add_weights(const align::ProbedModel& model, const Host& host, Analysis& analysis) {
  const Weights weights(host.runtime, model.model(), model.lifted());
  NameSet seen;
  for (size_t layer = 0; layer < model.layers().size(); ++layer) {
    host.progress.report("Reading the weights", layer, model.layers().size());
    const std::vector<std::string> names = align::trained_weights(model, {&layer, 1});
    for (const std::string& name : names) {
      const std::optional<Weight> weight =
          seen.insert(name).second ? weights.read(name) : std::nullopt;
      if (!weight || weight->stored.size() < 2) continue;
      WeightResult& result = analysis.weights.emplace_back(
          describe_weight(*weight, model.layers()[layer], name == names.front()));
      result.tensor = model.lifted().stored.at(name).name;
      result.layer = analysis.layers[layer].tensor;
    }
  }
}

size_t count_nested_nodes(const Graph& graph) {
  size_t count = 0;
  for_each_graph(graph, [&](const Graph& each) { count += each.nodes.size(); });
  return count - graph.nodes.size();
}

std::string summary_of(const Analysis& analysis) {
  const auto count = [](const auto& rows, std::string_view what) {
    const auto low =
        std::ranges::count_if(rows, [](auto& row) { return row.distribution.storage.has_value(); });
    const std::string share = std::cmp_equal(low, rows.size()) ? "all" : std::to_string(low);
    return counted(rows.size(), what) +
           (low > 0 ? std::format(" ({} in low precision)", share) : "");
  };
  return std::format(
      "It has {} and {}. To measure its error, compare it with a second model or a dump.",
      count(analysis.layers, "layer"), count(analysis.weights, "weight"));
}

}  // namespace

Analysis run_survey(const std::string& path, const Host& host) {
  host.progress.report("Reading the model", 0, 0);
  const Model model = load_model(host.files, path);
  Analysis analysis = survey_model(model, host);
  analysis.findings = diagnose::data_free_findings(model);
  return analysis;
}

Analysis survey_model(Model given, const Host& host) {
  const align::ProbedModel model(std::move(given), {});
  Analysis analysis{.warnings = model_warnings(model.model().graph, model.lifted()),
                    .provenance = {.version = std::string(version()),
                                   .reference = summarize_model(model.model())}};
  const ByName<ValueType> types = float_types(model);
  for (size_t layer = 0; layer < model.layers().size(); ++layer) {
    analysis.layers.push_back(describe_layer(model, types, layer));
  }
  blaming(model.model(), "its constants", [&] { add_weights(model, host, analysis); });
  if (const size_t nested = count_nested_nodes(model.model().graph); nested > 0) {
    analysis.warnings.push_back(
        std::format("The view leaves out {} within If, Loop or Scan, and their weights. A "
                    "comparison follows the branches that its samples take.",
                    counted(nested, "node")));
  }
  analysis.verdict = {Status::unmeasured, summary_of(analysis)};
  return analysis;
}

}  // namespace quantscope::jobs
