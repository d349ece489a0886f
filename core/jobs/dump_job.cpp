#include "core/jobs/dump_job.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/dumps/formats/writer.h"
#include "core/graph/onnx/infer_types.h"
#include "core/graph/onnx/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/jobs/json_text.h"
#include "core/jobs/normalization/input_checks.h"
#include "core/jobs/on_target.h"
#include "core/run/tap.h"
#include "core/samples/remarks.h"
#include "core/samples/sample_order.h"

namespace quantscope::jobs {
namespace {

std::unique_ptr<dumps::DumpWriter> writer_for(const config::DumpRequest& request,
                                              const Graph& graph) {
  if (request.format == "npy") return dumps::npy_writer(graph);
  if (request.format == "dnndk") return dumps::dnndk_writer(graph);
  if (request.format == "msprobe") return dumps::msprobe_writer(graph, request.time);
  throw InputError("--format " + request.format, "there is no such format",
                   "Use npy, dnndk or msprobe");
}

void survey(dumps::DumpWriter& writer, const Tap& tap, const Samples& samples, Progress& progress) {
  for (size_t index = 0; index < samples.size(); ++index) {
    progress.report("Finding ranges", index, samples.size());
    tap.run(samples.load(index),
            [&](const std::string& name, const Tensor& tensor) { writer.survey(name, tensor); });
  }
  writer.end_survey();
}

}  // namespace

WrittenDump run_dump(const config::DumpRequest& request, const Host& host, const FileSink& sink) {
  host.progress.report("Reading the model", 0, 0);
  Model model = load_model(host.files, request.model);
  const std::optional<OnTarget> on_target =
      put_on_target(model, request.target, request.fusion, host);
  if (on_target) model = on_target->model;
  Remarks settled;
  DataOptions data = settle_normalization({model, &model}, request.data, host).noted_in(settled);
  if (data.data.empty()) data.samples = data.samples.value_or(1);
  const std::unique_ptr<Samples> samples = open_inputs(host.files, inputs_of(model), data);
  infer_types(model, samples->load(0).inputs);
  const std::unique_ptr<dumps::DumpWriter> writer = writer_for(request, model.graph);
  const Tap tap(model, writer->wanted(),
                {.fusion = request.fusion, .simulator = on_target ? &on_target->chip : nullptr},
                host);
  if (writer->surveys()) survey(*writer, tap, *samples, host.progress);

  WrittenDump dump{.notes = samples->notes(), .warnings = samples->warnings()};
  prepend(dump.warnings, idle_image_flags(data));
  prepend(dump.notes, settled.notes);
  if (!settled.normalization.empty()) dump.notes.push_back(settled.normalization);
  for (const Gap& gap : settled.gaps) settled.warnings.push_back(gap.reason + " " + gap.next_step);
  check_samples(model, *samples, host, settled);
  prepend(dump.warnings, settled.warnings);
  if (on_target) {
    prepend(dump.notes, on_target->notes());
    prepend(dump.warnings, on_target->warnings());
  }
  if (const size_t changes = on_target ? on_target->imported.changes.size() : 0) {
    dump.warnings.push_back(
        std::format("The target changes the encodings of {}, which 'quantscope audit' lists. The "
                    "dump has the target's.",
                    counted(changes, "tensor")));
  }
  const size_t count = samples->size();
  SampleOrder order;
  order.run(host.workers, tap.threads(), count, [&](size_t index) {
    const Sample sample = samples->load(index);
    std::vector<WrittenFile> written;
    const auto left_out = tap.run(sample, [&](const std::string& name, const Tensor& tensor) {
      for (NamedBytes& file : writer->files_of(name, tensor)) {
        file.name = join_path(writer->folder_of(index, count), file.name);
        sink(file);
        written.push_back({file.name, name, file.bytes.size()});
      }
    });
    order.enter(index, SampleOrder::kLastStep);
    dump.samples.push_back(sample.name);
    std::ranges::move(written, std::back_inserter(dump.files));
    if (index == 0 && !left_out.empty()) {
      dump.warnings.push_back("What is no tensor of numbers was left out: " + first_few(left_out) +
                              ".");
    }
    host.progress.report("Writing", index + 1, count);
  });

  for (const NamedBytes& file : writer->side_files()) {
    sink(file);
    dump.files.push_back({file.name, "", file.bytes.size()});
  }
  std::ranges::move(writer->warnings(), std::back_inserter(dump.warnings));
  return dump;
}

std::string to_json(const WrittenDump& dump) {
  Json files = Json::array();
  for (const auto& [path, tensor, bytes] : dump.files) {
    files.push_back(
        {{"path", path}, {"tensor", tensor.empty() ? Json() : Json(tensor)}, {"bytes", bytes}});
  }
  return json_text({{"samples", dump.samples},
                    {"files", files},
                    {"notes", dump.notes},
                    {"warnings", dump.warnings}});
}

}  // namespace quantscope::jobs
