#include "native/audit_arguments.h"

#include "native/quantize_arguments.h"

namespace quantscope {
namespace {

constexpr auto kExamples = R"(Examples:
  quantscope audit int8.onnx --target tidl-symmetric
  quantscope audit int8.onnx --target tidl-symmetric --data photos/ --std 255 --fix tidl.onnx -o report/
  quantscope audit float.onnx --encodings model.encodings --target dpu --write-encodings quant_info.json
  quantscope audit int8.onnx --target my_chip.json)";

}  // namespace

CLI::App& add_audit(CLI::App& app, AuditArguments& arguments) {
  jobs::AuditRequest& request = arguments.request;
  CLI::App& audit = add_command(
      app, "audit", "Show what a chip's importer makes of a quantized model", kExamples);
  audit
      .add_option("MODEL", request.model,
                  "A Q/DQ or QOperator model, or a float one with --encodings")
      ->required()
      ->type_name("");
  add_target_flag(audit, request.target, "The chip");
  audit
      .add_option(
          "--fix", request.fix,
          "Write a model whose encodings the target keeps. With --data, it wins back accuracy too")
      ->option_text("OUT.onnx");
  add_repeatable(audit, "--wide", request.wide, "LAYER",
                 "With --data: try this layer in 16 bits, in place of the costliest. Repeatable");
  audit
      .add_option("--encodings", request.encodings,
                  "Take encodings from TIDL's prototxt, AIMET's encodings, a TensorRT cache or a "
                  "quant_info.json")
      ->option_text("FILE");
  add_write_encodings_flag(audit, request.encodings_to_write);
  add_analysis_flags(audit, arguments.common);
  audit
      .add_option("-o,--output", arguments.output,
                  "Write analysis.qscope, report.html, report.md, layers.csv and audit.csv")
      ->option_text("DIR");
  add_data_flags(audit, request.data, arguments.inputs);
  audit.remove_option(audit.get_option("--shape-range"));
  add_labels_flag(audit, request.data)->group("Data");
  add_random_inputs_flag(audit, request.random_inputs);
  add_runtime_flags(audit, arguments.common);
  return audit;
}

}  // namespace quantscope
