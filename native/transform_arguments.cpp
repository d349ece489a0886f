#include "native/transform_arguments.h"

namespace quantscope {
namespace {

constexpr auto kExamples = R"(Examples:
  quantscope transform shapeshifter.yaml
  quantscope transform float.onnx --pass simplify --pass fold_batch_norm -o clean.onnx
  quantscope transform float.onnx --pass convert_opset_version:target_opset_version=21 -o new.onnx
  quantscope transform float.onnx --pass xint8 --data photos/ -o prepared.onnx
  quantscope transform --list)";

}  // namespace

CLI::App& add_transform(CLI::App& app, TransformArguments& arguments) {
  jobs::TransformRequest& request = arguments.request;
  CLI::App& transform = add_command(
      app, "transform", "Rewrite a graph with ShapeShifter's passes, and verify each", kExamples);
  CLI::Option* source =
      transform
          .add_option("CONFIG|MODEL", request.source,
                      "A ShapeShifter config in YAML or JSON, or with --pass a model")
          ->type_name("");
  add_repeatable(transform, "--pass,--template", request.passes, "NAME[:KEY=VALUE]...",
                 "A pass with its options, or a template. Repeatable")
      ->needs(source);
  transform.add_flag("--list", arguments.lists, "Show the passes, their options and the templates")
      ->excludes(source);

  add_output_flags(transform, arguments.common);
  add_gate_flag(transform, arguments.common);
  transform
      .add_option("-o,--output", request.output,
                  "The result. It overrules a config's output_model_path")
      ->needs(source)
      ->option_text("OUT.onnx");
  add_data_flags(transform, request.data, arguments.inputs);
  transform.remove_option(transform.get_option("--shape-range"));
  add_runtime_flags(transform, arguments.common);
  return transform;
}

}  // namespace quantscope
