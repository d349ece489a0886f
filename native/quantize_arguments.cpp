#include "native/quantize_arguments.h"

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/jobs/quantize_flags.h"

namespace quantscope {
namespace {

constexpr auto kQuantizeExamples = R"(Examples:
  quantscope quantize float.onnx --data photos/ --preprocess crop \
      --mean 123.675,116.28,103.53 --std 58.395,57.12,57.375 -o int8.onnx
  quantscope quantize float.onnx --data tokens.npz --precision-level 1 -o mixed.onnx
  quantscope quantize float.onnx --statistics int8.qstats --method kl -o kl.onnx
  quantscope quantize float.onnx --fp16 -o half.onnx
  quantscope quantize float.onnx --data photos/ --amend int8.onnx --remedy 16-bit=conv3 -o new.onnx
  quantscope quantize -c xslim_config.json)";

constexpr auto kTuneExamples = R"(Examples:
  quantscope tune float.onnx int8.onnx --data photos/ --goal 'top1_agreement>=0.99' -o tuned.onnx
  quantscope tune float.onnx --data inputs.npy --goal 'sqnr_db>=30' --time-budget 600 -o tuned.onnx
  quantscope tune float.onnx --data photos/ --normalize imagenet --target tflite -o tuned.onnx)";

constexpr auto kInitExamples = R"(Examples:
  quantscope init float.onnx -o project/
  quantscope init float.onnx --data photos/ -o project/)";

void add_scheme_flags(CLI::App& app, jobs::QuantizeRequest& request) {
  app.option_defaults()->group("Scheme");
  add_target_flag(app, request.target, "Choose encodings that this chip keeps");
  app.add_option("--activations", request.activations, "int8 (default), uint8, int16 or uint16")
      ->option_text("TYPE");
  app.add_option("--weights", request.weights,
                 "int8 (default) or int4, symmetric; uint8 or uint4, asymmetric")
      ->option_text("TYPE");
  app.add_flag("--per-tensor", request.per_tensor,
               "One scale for a weight, not one for each channel");
  app.add_flag("--symmetric", request.symmetric, "Activations have 0 in the middle of their codes");
  app.add_flag("--power-of-two", request.power_of_two, "Every scale is a power of two");
  app.add_option("--method", request.method,
                 "For ranges: auto (default), minmax, percentile, kl or mse")
      ->option_text("METHOD");
  app.add_option("--max-percentile", request.percentile,
                 "For the method percentile. Default: 0.9999")
      ->option_text("SHARE");
  app.add_option("--precision-level", request.precision_level,
                 "0: all in integers (default). 1, 2: the most sensitive layers in float. 3: "
                 "dynamic. 4: FP16")
      ->option_text("LEVEL");
  app.add_option("--finetune-level", request.finetune_level,
                 "0: none. 1: equalization and bias correction (the default, but 0 for tune and "
                 "--write-encodings). 2, 3: also rounding that minimizes the error, for the worst "
                 "layers or for all")
      ->option_text("LEVEL");
  add_repeatable(app, "--keep-float", request.keep_float, "NAME|OP_TYPE",
                 "Leave a node, or all of a type, in float. Repeatable");
  add_repeatable(app, "--truncate", request.truncate, "TENSOR",
                 "Quantize only what leads up to these tensors. Repeatable");
  app.add_option("--opset", request.opset, "Default: the model's, raised if the scheme needs it")
      ->option_text("N");
  add_off_flag(app, "--no-simplify", request.simplify,
               "Fold no constants and no BatchNormalization");
}

void add_remedy_flag(CLI::App& app, jobs::QuantizeRequest& request) {
  add_repeatable(
      app, "--remedy", request.remedies, "KIND[=LAYER|OP_TYPE]",
      "activation, equalize, ranges, minmax, weights, per-channel, 8-bit, 7-bit, biases, "
      "round, 16-bit, float or settle. Repeatable");
}

void add_pass_flags(CLI::App& app, jobs::QuantizeRequest& request) {
  app.option_defaults()->group("Passes");
  app.add_option(
         "--passes,--template", request.passes,
         "A file with preprocess_passes and postprocess_passes, or a template such as xint8")
      ->option_text("FILE|TEMPLATE");
  add_repeatable(
      app, "--preprocess-pass", request.preprocess_passes, "NAME[:KEY=VALUE]...",
      "Run a pass of 'transform' first, in place of the usual simplification. Repeatable");
  add_repeatable(app, "--postprocess-pass", request.postprocess_passes, "NAME[:KEY=VALUE]...",
                 "Run one on the quantized model. Repeatable");
}

void add_xslim_flags(CLI::App& app, jobs::QuantizeRequest& request) {
  app.option_defaults()->group("XSlim's spellings");
  app.add_option("-i,--input_path", request.model, "As MODEL")
      ->excludes("MODEL")
      ->option_text("PATH");
  app.add_flag("--fp16", "As --precision-level 4")->excludes("--precision-level");
  app.add_flag("--dynq", "As --precision-level 3")
      ->excludes("--precision-level")
      ->excludes("--fp16");
  const auto keep_float = [&request](const std::string& list) {
    for (const std::string_view word : split(list, ',')) {
      if (!trim(word).empty()) request.keep_float.emplace_back(trim(word));
    }
  };
  for (const char* flag : {"--ignore_op_types", "--ignore_op_names"}) {
    app.add_option_function<std::string>(flag, keep_float, "As --keep-float")
        ->option_text("A,B,...");
  }
}

}  // namespace

void add_random_inputs_flag(CLI::App& app, bool& is_allowed) {
  app.add_flag("--random-inputs", is_allowed,
               "Calibrate on random values where an input has no data. The model is only a trial")
      ->group("Data");
}

CLI::App& add_quantize(CLI::App& app, QuantizeArguments& arguments) {
  jobs::QuantizeRequest& request = arguments.request;
  CLI::App& quantize =
      add_command(app, "quantize", "Calibrate and quantize a float model", kQuantizeExamples);
  quantize.add_option("MODEL", request.model, "A float ONNX model")->type_name("");
  quantize.add_option("-c,--config", arguments.config, "An XSlim JSON config. Flags overrule it")
      ->option_text("FILE");
  quantize
      .add_option("--python", arguments.python,
                  "Runs a config's file.py:function. Default: python3")
      ->option_text("PROGRAM");

  add_analysis_flags(quantize, arguments.common);
  add_task_flag(quantize, request.task);
  add_main_output_flag(quantize, request.main_outputs);
  quantize
      .add_option(
          "-o,--output,--output_path", arguments.output,
          "The quantized model, or its folder. Its statistics, bundle and report go beside it")
      ->option_text("OUT.onnx");
  add_write_encodings_flag(quantize, request.encodings_to_write);
  add_off_flag(quantize, "--no-analysis", request.analyse,
               "Do not compare the result with the original");
  quantize.get_option("--task")->excludes("--no-analysis");
  quantize.get_option("--main-output")->excludes("--no-analysis");
  add_diagnosis_flag(quantize, request.diagnose);

  add_data_flags(quantize, request.data, arguments.inputs);
  quantize.remove_option(quantize.get_option("--shape-range"));
  quantize.option_defaults()->group("Data");
  add_labels_flag(quantize, request.data);
  add_random_inputs_flag(quantize, request.random_inputs);
  quantize
      .add_option("--statistics", request.statistics,
                  "An earlier run's .qstats, in place of calibrating")
      ->option_text("FILE");

  quantize
      .add_option("--set-aside", request.set_aside,
                  "Analyse on N samples that nothing is fitted to")
      ->option_text("N");

  add_scheme_flags(quantize, request);
  add_pass_flags(quantize, request);
  quantize.option_defaults()->group("Remedies");
  quantize
      .add_option("--amend", request.amend,
                  "Start from this quantized version of MODEL, made by any tool")
      ->option_text("QUANTIZED");
  add_remedy_flag(quantize, request);
  add_running_flags(quantize, arguments.common, request.fusion);
  add_provider_flags(quantize, arguments.common);
  add_shard_flag(quantize, arguments.shard)->excludes("--write-encodings");
  add_xslim_flags(quantize, request);
  return quantize;
}

void settle(QuantizeArguments& arguments, const CLI::App& quantize) {
  jobs::QuantizeRequest& request = arguments.request;
  // XSlim's configs are JSON, so this is one of ShapeShifter's.
  if (const std::string kind = extension(arguments.config.value_or(""));
      (kind == ".yaml" || kind == ".yml") && request.passes.empty() && !request.model.empty()) {
    request.passes = *std::exchange(arguments.config, std::nullopt);
  }
  if (!arguments.config && (request.model.empty() || !arguments.output)) {
    throw InputError("usage", request.model.empty() ? "MODEL or -c is required" : "-o is required",
                     "See 'quantscope quantize --help'");
  }
  check_analysis_flags(arguments.common, true);
  if (arguments.common.provider.device && arguments.common.provider.name.empty()) {
    throw InputError("--device", "it requires --provider", "Leave it out");
  }
  if (!request.analyse && (!arguments.common.fail_if.empty() || arguments.common.baseline)) {
    throw InputError(arguments.common.baseline ? "--baseline" : "--fail-if",
                     "--no-analysis leaves it nothing to check", "Give one of the two");
  }
  if (quantize.count("--fp16") > 0) request.precision_level = jobs::kFloat16Level;
  if (quantize.count("--dynq") > 0) request.precision_level = jobs::kDynamicLevel;
  arguments.has_input_flag = quantize.count("--input_path") > 0;
  if (arguments.has_input_flag && !arguments.config && !request.precision_level &&
      request.data.data.empty() && arguments.inputs.input_data.empty() &&
      request.statistics.empty() && request.amend.empty() && !request.random_inputs) {
    request.precision_level = jobs::kSimplifyOnlyLevel;
    request.remarks.warnings.emplace_back(
        "With -i and neither data nor a mode, the model is only simplified, as in XSlim.");
  }
}

CLI::App& add_tune(CLI::App& app, TuneArguments& arguments) {
  jobs::TuneRequest& request = arguments.request;
  jobs::QuantizeRequest& start = request.start;
  CLI::App& tune = add_command(app, "tune", "Try remedies, the cheapest first, until a goal is met",
                               kTuneExamples);
  tune.add_option("FLOAT", start.model, "A float ONNX model")->required()->type_name("");
  tune.add_option("QUANTIZED", start.amend,
                  "Its quantized version, made by any tool. Default: quantize it")
      ->type_name("");
  tune.add_option("--goal", request.goal,
                  "Such as 'top1_agreement>=0.99', 'sqnr_db>=30' or 'accuracy_drop<=1'. Default: a "
                  "fine verdict's figure")
      ->option_text("EXPR");
  tune.add_option("--time-budget", request.seconds,
                  "End with the best so far after this long, as Ctrl-C does")
      ->option_text("SECONDS");
  tune.add_option(
          "--max-wide-share", request.most_wide_share,
          "Of the multiply-adds, the most that may have over 8 bits. 0 changes no width at all")
      ->option_text("SHARE");
  add_repeatable(tune, "--allow", request.allow, "FORMAT",
                 "Leave static integers if they miss the goal: dynamic, float16, or float for "
                 "single layers. Repeatable");
  add_remedy_flag(tune, start);

  add_analysis_flags(tune, arguments.common);
  add_task_flag(tune, request.task);
  add_main_output_flag(tune, request.start.main_outputs);
  tune.add_option("-o,--output", start.output,
                  "The tuned model. Its config, curve, bundle and report go beside it")
      ->required()
      ->option_text("OUT.onnx");

  add_data_flags(tune, start.data, arguments.inputs);
  tune.remove_option(tune.get_option("--shape-range"));
  tune.option_defaults()->group("Data");
  add_labels_flag(tune, start.data);
  add_random_inputs_flag(tune, start.random_inputs);
  add_scheme_flags(tune, start);
  add_running_flags(tune, arguments.common, start.fusion);
  return tune;
}

CLI::App& add_init(CLI::App& app, InitArguments& arguments) {
  jobs::InitRequest& request = arguments.request;
  CLI::App& init =
      add_command(app, "init", "Write a starter project for quantizing a model", kInitExamples);
  init.add_option("MODEL,--model", request.model, "A float ONNX model")->required()->type_name("");
  init.add_option("-o,--output,--output-dir", arguments.output, "A new or empty folder")
      ->required()
      ->option_text("DIR");
  init.add_option("--mode", request.mode, "int8 (default), dynq or fp16")->option_text("MODE");
  add_repeatable(init, "--data", request.data, "[INPUT=]PATH",
                 "Files for the lists of samples, or INPUT=NUMBER. Repeatable");
  init.add_option("--normalize", request.normalize,
                  "imagenet, unit, signed or none. Needed for images, unless the model shows it")
      ->option_text("NAME");
  init.add_flag("--force", arguments.force,
                "Write into a folder that is not empty. Filled lists stay");
  add_output_flags(init, arguments.common);
  add_limit_flags(init, arguments.common);
  return init;
}

}  // namespace quantscope
