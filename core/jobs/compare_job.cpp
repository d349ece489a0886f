#include "core/jobs/compare_job.h"

#include <format>

#include "core/analysis/verdict.h"
#include "core/analysis/wording.h"
#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/base/version.h"
#include "core/compare/comparison.h"
#include "core/graph/onnx_file.h"
#include "core/jobs/model_summary.h"
#include "core/run/sample_order.h"

namespace quantscope {
namespace {

std::optional<Task> parse_task(const std::string& text) {
  if (text == "auto") return std::nullopt;
  for (const Task task : {Task::classification, Task::detection, Task::segmentation, Task::none}) {
    if (text == name_of(task)) return task;
  }
  throw InputError("--task " + text, "there is no such task",
                   "Use classification, detection, segmentation, none or auto");
}

StateLink parse_state(const std::string& text, const Model& model) {
  const Graph& graph = model.graph;
  // Either name may itself hold an equals sign.
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    StateLink link{text.substr(0, at), text.substr(at + 1)};
    if (std::ranges::count(graph.outputs, link.output) > 0 &&
        std::ranges::count(graph.inputs, link.input) > 0) {
      return link;
    }
  }
  throw InputError(
      "--state " + text,
      std::format("it is not OUT=IN for an output and an input of {}", file_name(model.path)),
      std::format("The outputs are {}; the inputs are {}", join(graph.outputs),
                  join(graph.inputs)));
}

std::vector<InputSpec> with_state(std::vector<InputSpec> specs,
                                  const std::vector<StateLink>& state) {
  for (const StateLink& link : state) {
    for (InputSpec& spec : specs) {
      if (spec.name != link.input && spec.alias != link.input) continue;
      if (spec.is_state) {
        throw InputError("--state", "the input '" + link.input + "' is named twice",
                         "Feed it from one output");
      }
      spec.is_state = true;
    }
  }
  return specs;
}

/// Puts what is not there yet before the rest.
void prepend(std::vector<std::string>& sentences, const std::vector<std::string>& more) {
  auto place = sentences.begin();
  for (const std::string& sentence : more) {
    if (std::ranges::count(sentences, sentence) == 0) place = sentences.insert(place, sentence) + 1;
  }
}

}  // namespace

Analysis run_compare(const CompareRequest& request, const Host& host) {
  const std::optional<Task> task = parse_task(request.task);
  host.progress.report("Reading the models", 0, 0);
  Model reference;
  Model candidate;
  run_together(host.workers, host.workers.count(),
               {[&] { reference = load_model(host.files, request.reference); },
                [&] { candidate = load_model(host.files, request.candidate); }});
  std::vector<StateLink> state;
  for (const std::string& text : request.state) state.push_back(parse_state(text, reference));

  const InputBridge inputs(reference, candidate);
  const auto open = [&](Side side, std::vector<InputSpec> specs) {
    return open_samples({host.files, load_tensor, name_of(side)},
                        with_state(std::move(specs), state), request.data);
  };
  const std::unique_ptr<Samples> samples = open(Side::reference, inputs.shared_specs());
  const std::unique_ptr<Samples> candidate_samples =
      differs_by_side(request.data) ? open(Side::candidate, inputs.candidate_specs()) : nullptr;

  Analysis analysis = measure({reference, candidate, inputs, *samples, candidate_samples.get(),
                               state, task, request.fusion},
                              host);

  Provenance& provenance = analysis.provenance;
  provenance.version = version();
  provenance.runtime = host.runtime.description();
  provenance.reference = summarize_model(reference);
  provenance.candidate = summarize_model(candidate);
  provenance.fusion = request.fusion;
  prepend(provenance.notes, candidate_samples ? candidate_samples->notes() : inputs.notes());
  for (const StateLink& link : state) {
    provenance.notes.push_back(std::format(
        "Each model's output '{}' was its next input '{}', so the samples ran on one thread.",
        link.output, link.input));
  }
  prepend(provenance.notes, samples->notes());
  if (candidate_samples) prepend(analysis.warnings, candidate_samples->warnings());
  prepend(analysis.warnings, inputs.warnings());
  prepend(analysis.warnings, samples->warnings());
  if (provenance.reference.form != "float32" && provenance.candidate.form == "float32") {
    analysis.warnings.push_back(
        std::format("The reference is a {} model and the candidate a float32 one. The original "
                    "usually comes first.",
                    provenance.reference.form));
  }
  judge(analysis);
  return analysis;
}

}  // namespace quantscope
