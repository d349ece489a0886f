#include "core/analysis/bundle.h"
#include "core/analysis/json.h"
#include "core/analysis/redact.h"
#include "core/graph/onnx_file.h"
#include "core/jobs/input_files.h"
#include "core/report/csv.h"
#include "core/report/report_files.h"
#include "native/commands.h"
#include "native/console.h"
#include "native/interruption.h"
#include "native/local_host.h"
#include "native/machine.h"
#include "native/output_folder.h"

namespace quantscope {

bool run_command(const TuneArguments& arguments) {
  const CommonArguments& common = arguments.common;
  const std::vector<Gate> gates(common.fail_if.begin(), common.fail_if.end());
  const DiskFiles files;
  TuneRequest request = arguments.request;
  QuantizeRequest& start = request.start;
  if (!arguments.inputs.input_data.empty()) {
    start.data.data = data_in_input_order(files, inputs_of(load_model(files, start.model)),
                                          arguments.inputs.input_data);
  }

  // All that can be refused is refused before the long part.
  const std::filesystem::path output = start.output;
  if (extension(start.output) != ".onnx" || files.kind(start.output) == PathKind::folder) {
    throw InputError("-o " + start.output, "it does not name a model",
                     "Give a file that ends in .onnx");
  }
  const std::string stem = output.stem();
  const OutputFolder folder(output.has_parent_path() ? output.parent_path() : ".");
  for (const std::string& input : {start.model, start.amend}) {
    if (files.kind(input) == PathKind::file) files.open(input);
  }
  folder.refuse_inputs(output.filename().string(), files);

  Tuned result = LocalHost(common, files).run([&](const Host& host) {
    Interruption interruptible(host.progress);
    return run_tune(request,
                    {host.runtime, host.files, host.workers, interruptible, host.tensor_memory});
  });
  const std::string text = terminal_report(result.analysis, terminal_style());
  const Analysis analysis =
      common.redact ? redacted(std::move(result.analysis)) : std::move(result.analysis);
  const std::string bundle = write_bundle(analysis);
  std::vector<NamedBytes> written = std::move(result.model);
  written.push_back({stem + "_config.json", result.config});
  written.push_back({stem + "_curve.csv", curve_csv(analysis)});
  written.push_back({stem + ".qscope", bundle});
  written.push_back({stem + "_report.html", report_page(analysis, bundle, installed_viewer())});
  folder.write(written, files);
  print(common.json
            ? to_json(analysis, common.detail ? JsonDetail::full : JsonDetail::summary) + "\n"
            : text);
  const std::string beside = output.parent_path() / stem;
  if (!common.quiet)
    tell("Wrote " + start.output + ", which 'quantscope quantize -c " + beside +
         "_config.json' makes again. Open " + beside + "_report.html");
  const Tuning& tuning = analysis.tuning.value();
  if (!tuning.met)
    tell("--goal '" + tuning.goal + "' is not met. " + start.output +
         " is the best that was found.");
  return passes(gates, analysis) && tuning.met;
}

}  // namespace quantscope
