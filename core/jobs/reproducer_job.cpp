#include "core/jobs/reproducer_job.h"

#include <format>

#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/dumps/open_dump.h"
#include "core/encodings/lifting/encoding_table.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/sides/sides.h"
#include "core/report/formats/markdown.h"
#include "core/run/tap.h"
#include "core/stats/tensor_errors.h"

namespace quantscope::jobs {
namespace {

const LayerResult& layer_called(const std::string& name, const Analysis& analysis) {
  auto found = std::ranges::find(analysis.layers, name, &LayerResult::tensor);
  if (found == analysis.layers.end()) {
    found = std::ranges::find_if(analysis.layers, [&](const LayerResult& layer) {
      return std::ranges::count(layer.nodes, name) > 0;
    });
  }
  if (found != analysis.layers.end() && found->op_type != "Input") return *found;
  std::vector<std::string> names;
  for (const LayerResult& layer : analysis.layers) {
    if (layer.op_type == "Input") continue;
    names.push_back(layer.tensor);
    names.insert(names.end(), layer.nodes.begin(), layer.nodes.end());
  }
  throw InputError(
      "--reproducer " + name, "the comparison has no such layer",
      std::format("The nearest is '{}'; layers.csv has all", closest_word(name, names)));
}

size_t worst_sample(const LayerResult& layer) {
  for (const Excerpts* excerpts : {&layer.isolated_excerpts, &layer.accumulated_excerpts}) {
    if (!excerpts->worst_elements.empty()) return excerpts->worst_elements.front().sample;
  }
  return 0;
}

void declare(Graph& graph, const std::string& name, const Tensor& tensor) {
  graph.types[name] = {tensor.type(), tensor.shape()};
}

std::string instructions(const LayerResult& layer, const compare::LayerCase& cut, double sqnr_db,
                         const Analysis& analysis) {
  const Provenance& run = analysis.provenance;
  return std::format(
      "# Layer {}\n\n"
      "Cut from {} by Quantscope {}, with the inputs that {} gave it in the sample {}.\n\n"
      "| File | What it is |\n| :-- | :-- |\n"
      "| `model.onnx` | The layer. |\n"
      "| `test_data_set_0/input_*.pb` | Its inputs. |\n"
      "| `test_data_set_0/output_0.pb` | What it yields for them on {}, on the CPU. |\n"
      "| `candidate_output.pb` | What the candidate made of them, as numbers. It is at {} against "
      "that. |\n"
      "| `reference_output.pb` | The reference's tensor in that sample, as numbers. |\n",
      report::markdown_text(label_of(layer)), report::markdown_text(file_name(cut.model.path)),
      version(), report::markdown_text(run.candidate.file), report::markdown_text(cut.sample_name),
      report::markdown_text(run.runtime), decibels(sqnr_db));
}

}  // namespace

void check_reproducer(const config::CompareRequest& request, const std::string& layer,
                      const Files& files) {
  if (dumps::is_dump(files, request.reference)) {
    throw InputError("--reproducer", "the reference is a dump, which has no layer to cut out",
                     "Compare the model with the device's dump");
  }
  if (!request.state.empty()) {
    throw InputError("--reproducer", "with --state, a sample cannot be run by itself",
                     "Give one of the two");
  }
  std::vector<std::string> names;
  for_each_graph(load_model(files, request.reference).graph, [&](const Graph& graph) {
    for (const Node& node : graph.nodes) {
      names.push_back(node.label());
      names.insert(names.end(), node.outputs.begin(), node.outputs.end());
    }
  });
  if (std::ranges::count(names, layer) > 0) return;
  throw InputError("--reproducer " + layer, "the reference has no such layer",
                   std::format("The nearest is '{}'", closest_word(layer, names)));
}

Reproducer run_reproducer(const config::CompareRequest& request, const Analysis& analysis,
                          const std::string& name, const Host& host) {
  host.progress.report("Cutting out the layer", 0, 0);
  const LayerResult& layer = layer_called(name, analysis);
  std::optional<compare::LayerCase> cut =
      open_sides(request, host)->cut_out(layer.tensor, worst_sample(layer));
  if (!cut)
    throw InputError("--reproducer " + name, "the layer does not run in that sample",
                     "Give one in which it does");

  Graph& graph = cut->model.graph;
  Reproducer result;
  for (const std::string& input : graph.inputs) {
    declare(graph, input, cut->inputs.at(input));
    result.data.push_back({std::format("input_{}.pb", result.data.size()),
                           tensor_file(input, cut->inputs.at(input))});
  }
  const std::string output = graph.outputs.front();
  Tensor expected;
  Tap(cut->model, {output}, {}, host)
      .run({cut->sample_name, cut->inputs},
           [&](auto& /*name*/, const Tensor& tensor) { expected = tensor; });
  declare(graph, output, expected);
  result.data.push_back({"output_0.pb", tensor_file(output, expected)});

  const ByName<Encoding> table = find_encodings(GraphIndex(graph));
  const Tensor numbers = table.contains(output) ? dequantize(expected, table.at(output)) : expected;
  const double sqnr_db =
      errors_between(numbers, cut->candidate).figures().sqnr_db.value_or(-kMaxSqnrDb);
  result.files = model_files(cut->model, "model.onnx");
  result.files.push_back({"candidate_output.pb", tensor_file(output, cut->candidate)});
  result.files.push_back({"reference_output.pb", tensor_file(output, cut->reference)});
  result.files.push_back({"README.md", instructions(layer, *cut, sqnr_db, analysis)});
  return result;
}

}  // namespace quantscope::jobs
