// CLI11 splits the words and prints the help. The options table parses and checks the values.

#include "native/cli/command_line.h"

#include <format>

#include "core/base/version.h"
#include "core/config/commands.h"
#include "native/cli/commands/run.h"
#include "native/cli/usage.h"
#include "native/ort/onnx_runtime.h"

namespace quantscope::native {
namespace {

constexpr auto kExamples = R"(Examples:
  quantscope compare float.onnx int8.onnx --data photos/ -o report/
  quantscope compare float.onnx dump/
  quantscope quantize float.onnx --data photos/ --normalize imagenet -o int8.onnx
  quantscope tune float.onnx int8.onnx --data photos/ --goal 'top1_agreement>=0.99' -o tuned.onnx
  quantscope audit int8.onnx --target tidl-symmetric
  quantscope transform shapeshifter.yaml
  quantscope inspect dump/
  quantscope page

'quantscope COMMAND --help' lists a command's flags.)";

const char* heading_of(options::Group group) {
  // In the order of the enum.
  constexpr std::array kHeadings = {"OPTIONS",
                                    "Results",
                                    "Dumps",
                                    "Data",
                                    "Images (prefix a value with INPUT=, reference: or candidate:)",
                                    "Scheme",
                                    "Passes",
                                    "Remedies",
                                    "Running",
                                    "NPU hosts",
                                    "msprobe's spellings",
                                    "XSlim's spellings"};
  return kHeadings.at(static_cast<size_t>(group));
}

/// What the user gives for the option goes to `values`.
void add_option(CLI::App& command, const options::Option& option, options::Values& values) {
  const options::Traits& traits = option.traits;
  const std::string names =
      option.flag() + (traits.aliases.empty() ? "" : ",") + std::string(traits.aliases);
  const bool repeats = option.is_repeatable() && !traits.is_positional;
  const std::string help = option.description() + (repeats ? ". Repeatable" : "");
  const auto keep = [&values, name = std::string(option.name)](const CLI::results_t& texts) {
    values[name] = texts;
    return true;
  };
  CLI::Option* added = nullptr;
  if (option.type() == options::Type::flag) {
    added = command.add_flag_function(
        names, [keep](int64_t times) { keep({times > 0 ? "true" : "false"}); }, help);
  } else if (option.is_repeatable()) {
    // Each use of a flag takes one value, so that paths may come after it.
    added = command.add_option_function<CLI::results_t>(names, keep, help)
                ->allow_extra_args(traits.is_positional);
  } else {
    // The flags of two findings can be pasted together, and each names the model.
    const auto keep_one = [keep, flag = option.flag()](const CLI::results_t& texts) {
      if (std::ranges::count(texts, texts.front()) < std::ssize(texts))
        throw CLI::ArgumentMismatch::AtMost(flag, 1, texts.size());
      return keep({texts.front()});
    };
    added = command.add_option(names, CLI::callback_t(keep_one), help);
    if (!traits.is_positional) added->take_all();
  }
  added->type_name("")->required(traits.is_required)->group(heading_of(option.group));
  if (!traits.is_positional) added->option_text(std::string(option.value_name));
}

/// To CLI11, msprobe's short flags would be several flags in a row.
std::string spelled_out(const std::string& word) {
  if (word == "-gp") return "--golden_path";
  if (word == "-tp") return "--target_path";
  return word == "-ofs" ? "--onnx_fusion_switch" : word;
}

void print_version(Caller& caller) {
  caller.print(std::format("quantscope {}\n", version()));
  try {
    caller.print(load_onnx_runtime(caller.runtime_library())->description() + "\n");
  } catch (const InputError& error) {
    // --runtime may still name one that loads.
    caller.tell(error.what());
  }
}

}  // namespace

bool run_command_line(std::span<const std::string> words, Caller& caller) {
  CLI::App app("Quantizes ONNX models, and finds the layers at which they lose accuracy.",
               "quantscope");
  app.set_version_flag("--version", std::string("quantscope"),
                       "Show Quantscope's version and ONNX Runtime's");
  app.footer(kExamples)->require_subcommand(0, 1);
  app.formatter(help_formatter());
  options::Values values;
  for (config::Command& command : config::commands()) {
    CLI::App* parser = app.add_subcommand(std::string(command.name), std::string(command.summary));
    parser->footer(std::string(command.examples));
    for (const options::Option& option : command.options()) add_option(*parser, option, values);
  }

  std::vector<std::string> last_first;
  std::transform(words.rbegin(), words.rend(), std::back_inserter(last_first), spelled_out);
  try {
    app.parse(last_first);
  } catch (const CLI::CallForVersion&) {
    print_version(caller);
    return true;
  } catch (const CLI::Success& request) {
    app.exit(request);
    return true;
  } catch (const CLI::ParseError& error) {
    throw bad_usage(app, error);
  }
  if (app.get_subcommands().empty()) {
    throw InputError("usage", "no command is given",
                     "Try 'quantscope compare REFERENCE CANDIDATE', or 'quantscope --help'");
  }
  return run_by_name(app.get_subcommands().front()->get_name(), values, {}, caller);
}

}  // namespace quantscope::native
