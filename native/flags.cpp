#include "native/flags.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/strings.h"
#include "core/targets/target_file.h"

namespace quantscope {
namespace {

constexpr int64_t kLastDevice = 1023;

/// "512M", "1.5 GiB", "2gb". All units are powers of 1024.
uint64_t parse_size(const std::string& text) {
  std::string number = lower_case(trim(text));
  if (number.ends_with('b')) number.pop_back();
  if (number.ends_with('i')) number.pop_back();
  const size_t unit = number.empty() ? std::string::npos : std::string("kmgt").find(number.back());
  if (unit != std::string::npos) number.pop_back();
  const double bytes =
      std::ldexp(parse_number(number).value_or(0), 10 * static_cast<int>(unit + 1));
  if (bytes < 1 || bytes > 0x1p60) {
    throw InputError("--memory " + text, "it is not a size", "Write it like 512M or 2G");
  }
  return static_cast<uint64_t>(bytes);
}

template <typename T>
CLI::Option* add_count(CLI::App& app, const std::string& name, std::optional<T>& count,
                       int64_t least, int64_t most, const std::string& help) {
  const auto read = [&count, name, least, most](const std::string& text) {
    const std::optional<int64_t> number = parse_integer(text);
    if (!number || *number < least || *number > most) {
      throw InputError(name + " " + text, "it is not a valid count",
                       "Give a whole number from " + std::to_string(least) +
                           (most == INT64_MAX ? " up" : " to " + std::to_string(most)));
    }
    count = static_cast<T>(*number);
  };
  return app.add_option_function<std::string>(name, read, help)->option_text("N");
}

}  // namespace

CLI::App& add_command(CLI::App& app, const char* name, const char* summary, const char* examples) {
  return *app.add_subcommand(name, summary)->footer(examples);
}

CLI::Option* add_repeatable(CLI::App& app, const std::string& name,
                            std::vector<std::string>& values, const std::string& value_name,
                            const std::string& help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->option_text(value_name);
}

void add_off_flag(CLI::App& app, const std::string& name, bool& setting, const std::string& help) {
  app.add_flag_function(name, [&setting](int64_t times) { setting = times <= 0; }, help);
}

void add_main_output_flag(CLI::App& app, std::vector<std::string>& outputs) {
  add_repeatable(app, "--main-output", outputs, "NAME",
                 "An output that decides the verdict. Repeatable. Default: all but carried state");
}

void add_task_flag(CLI::App& app, std::string& task) {
  app.add_option("--task", task,
                 "classification, detection, segmentation or regression. Default: guessed")
      ->option_text("TASK");
}

void add_data_flags(CLI::App& app, DataOptions& data, InputArguments& inputs) {
  app.option_defaults()->group("Data");
  CLI::Option* by_name = add_repeatable(
      app, "--data", data.data, "[INPUT=]PATH",
      "A folder, zip, list file, image, npy, npz, pb or bin[:TYPE]; or INPUT=NUMBER. "
      "Repeatable. Inputs without data get random values");
  CLI::Option* shape = app.add_option("--input-shape,--input_shape", data.input_shape,
                                      "Settles dynamic sizes: 'name:1,3,224,224;...'")
                           ->option_text("SHAPES");
  app.add_option("--shape-range,--dym_shape_range", inputs.shape_range,
                 "One result for each shape: 'name:1,3,200~224~8,224-256;...'")
      ->excludes(shape)
      ->option_text("RANGES");
  add_count(app, "--samples", data.samples, 1, INT64_MAX,
            "Use the first N samples, or N from all over a tree of classes");
  add_count(app, "--seed", data.seed, 0, INT64_MAX, "For random inputs");

  app.option_defaults()->group("Images (prefix a value with INPUT=, reference: or candidate:)");
  add_repeatable(app, "--preprocess", data.preprocess, "MODE",
                 "stretch, crop or letterbox, then any of :opencv, :area, :pillow, "
                 ":bicubic, :floor, :squash, :SHARE, :top-left and :GREY. Default: as the model's "
                 "config says, or else stretch");
  add_repeatable(app, "--normalize", data.normalize, "NAME",
                 "imagenet, unit (0..1), signed (-1..1) or none (as stored). Default: what the "
                 "models' files or the labels show");
  add_repeatable(app, "--mean", data.mean, "R,G,B", "Subtracted, on the 0..255 scale");
  add_repeatable(app, "--std", data.std, "R,G,B", "Divided by, on the 0..255 scale");
  add_repeatable(app, "--color", data.color, "ORDER", "rgb (default) or bgr");

  app.add_option("--input_data", inputs.input_data, "As --data, with a file for each input in turn")
      ->excludes(by_name)
      ->option_text("A,B,...")
      ->group(kMsprobeGroup);
}

CLI::Option* add_labels_flag(CLI::App& app, DataOptions& data) {
  return app
      .add_option("--labels", data.labels,
                  "Lines of 'file class' or of 'class', or a folder with a folder for each class")
      ->option_text("PATH");
}

void add_side_file_flag(CLI::App& app, std::vector<std::string>& side_files) {
  add_repeatable(app, "--side-file", side_files, "PATH",
                 "A vendor's names or scales that lie outside the dump. Repeatable");
}

void add_output_flags(CLI::App& app, CommonArguments& common) {
  app.option_defaults()->group("Results");
  app.add_flag("--json", common.json, "Print one JSON object instead of text");
  app.add_flag("--quiet", common.quiet, "Show no progress");
}

void add_gate_flag(CLI::App& app, CommonArguments& common) {
  add_repeatable(app, "--fail-if", common.fail_if, "EXPR",
                 "Exit with 1 if, say, 'status!=fine' or 'sqnr_db<20'. Repeatable");
}

void add_analysis_flags(CLI::App& app, CommonArguments& common) {
  add_output_flags(app, common);
  app.add_flag("--detail", common.detail, "With --json: add histograms and per-channel figures");
  app.add_flag("--redact", common.redact,
               "Keep every weight, input and tensor value out of the files and the JSON");
  add_gate_flag(app, common);
  CLI::Option* baseline = app.add_option("--baseline", common.baseline,
                                         "Exit with 1 if the result is worse than this one")
                              ->option_text("BUNDLE");
  add_repeatable(app, "--tolerance", common.tolerances, "NAME=AMOUNT",
                 "By how much. Default: sqnr_db=1, agreement=0.01, accuracy_drop=1. Repeatable")
      ->needs(baseline);
}

void check_analysis_flags(const CommonArguments& common, bool writes_files) {
  if (common.detail && !common.json) {
    throw InputError("--detail", "it requires --json", "Add that, or leave it out");
  }
  if (common.redact && !common.json && !writes_files) {
    throw InputError("--redact", "it applies to the files of -o and to --json",
                     "Add one of them, or leave it out");
  }
}

void add_target_flag(CLI::App& app, std::string& target, const std::string& purpose) {
  app.add_option("--target", target,
                 purpose + ": " + join(targets::builtin_target_names()) +
                     ", or a JSON file. Default: no chip")
      ->option_text("NAME");
}

CLI::Option* add_shard_flag(CLI::App& app, std::optional<std::string>& shard) {
  return app
      .add_option("--shard", shard,
                  "Run part I of N of the samples, and write it to -o for 'quantscope merge'")
      ->option_text("I/N")
      ->group("Running");
}

void add_diagnosis_flag(CLI::App& app, bool& diagnose) {
  add_off_flag(app, "--no-diagnosis", diagnose,
               "Only measure: no findings, no impact and no ladder");
}

void add_write_encodings_flag(CLI::App& app, std::string& path) {
  app.add_option("--write-encodings", path,
                 "Write the encodings as .prototxt (TIDL), .encodings (AIMET), .cache (TensorRT) "
                 "or quant_info.json")
      ->option_text("FILE");
}

void add_limit_flags(CLI::App& app, CommonArguments& common) {
  constexpr int64_t kMostThreads = 4096;
  app.option_defaults()->group("Running");
  add_count(app, "--threads", common.threads, 1, kMostThreads, "Default: one for each core");
  app.add_option_function<std::string>(
         "--memory", [&common](const std::string& text) { common.memory = parse_size(text); },
         "For the tensors of samples under way, such as 512M. Default: a quarter of the machine's")
      ->option_text("SIZE");
}

void add_runtime_flags(CLI::App& app, CommonArguments& common) {
  add_limit_flags(app, common);
  add_repeatable(app, "--custom-ops", common.custom_ops, "LIB",
                 "A library of custom operators for ONNX Runtime. Repeatable");
  app.add_option("--runtime", common.runtime, "Another build of libonnxruntime.so")
      ->option_text("LIB");
}

void add_running_flags(CLI::App& app, CommonArguments& common, bool& fusion) {
  add_runtime_flags(app, common);
  CLI::Option* on_or_off =
      app.add_option_function<std::string>(
             "--fusion", [&fusion](const std::string& value) { fusion = value == "on"; },
             "on: integer kernels, as deployed. off (default): as the ONNX standard defines it")
          ->check(CLI::IsMember({"on", "off"}))
          ->option_text("on|off");
  app.add_option("--onnx_fusion_switch", fusion, "Or -ofs. As --fusion")
      ->excludes(on_or_off)
      ->option_text("True|False")
      ->group(kMsprobeGroup);
}

void add_provider_flags(CLI::App& app, CommonArguments& common) {
  ProviderChoice& provider = common.provider;
  app.option_defaults()->group("NPU hosts");
  CLI::Option* named =
      app.add_option("--provider", provider.name, "Run the candidate on this execution provider")
          ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; })
          ->option_text("NAME");
  app.add_option("--provider-library", provider.library, "The provider as a plug-in")
      ->needs(named)
      ->option_text("LIB");
  const auto add_options = [&provider](const std::vector<std::string>& options) {
    for (const std::string& option : options) {
      const size_t equals = option.find('=');
      if (equals == 0 || equals == std::string::npos) {
        throw InputError("--provider-option " + option, "it is not KEY=VALUE",
                         "Write it like backend_type=htp");
      }
      if (!provider.options.emplace(option.substr(0, equals), option.substr(equals + 1)).second) {
        throw InputError("--provider-option " + option, "its key is given twice", "Keep one value");
      }
    }
  };
  app.add_option_function<std::vector<std::string>>("--provider-option", add_options, "Repeatable")
      ->allow_extra_args(false)
      ->needs(named)
      ->option_text("KEY=VALUE");
  add_count(app, "--device", provider.device, 0, kLastDevice,
            "Which device, from 0: the provider's, or the one for --run or an .om model");
}

void add_device_flags(CLI::App& app, DeviceArguments& device) {
  app.add_option("--run", device.command,
                 "Write the inputs, run this command (no shell), and compare what it dumps. "
                 "{inputs} and {dump} stand for the two folders")
      ->option_text("COMMAND")
      ->group("Dumps");
  app.option_defaults()->group(kMsprobeGroup);
  add_count(app, "--rank", device.number, 0, kLastDevice, "As --device")->excludes("--device");
  const auto are_sizes = [](const std::string& list) {
    const bool valid = std::ranges::all_of(
        split(list, ','), [](std::string_view size) { return parse_integer(size) > 0; });
    return valid ? "" : "write a number of bytes for each output, as in 4000,90000";
  };
  app.add_option("--output_size", device.output_size,
                 "The bytes to reserve for each output of an .om model with dynamic shapes")
      ->check(are_sizes)
      ->option_text("N,N,...");
}

}  // namespace quantscope
