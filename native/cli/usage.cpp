#include "native/cli/usage.h"

#include <format>

#include "core/base/strings.h"

namespace quantscope::native {
namespace {

/// Leaves out what a flag needs and excludes, which its error tells better.
class PlainFormatter final : public CLI::Formatter {
 public:
  PlainFormatter() { enable_footer_formatting(false); }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string& value = option->get_option_text();
    return (value.empty() ? "" : " " + value) + (option->get_required() ? " (required)" : "");
  }
};

std::vector<std::string> flags_of(const CLI::App& command) {
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
  }
  return flags;
}

std::vector<std::string> commands_of(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) names.push_back(command->get_name());
  return names;
}

}  // namespace

std::shared_ptr<CLI::FormatterBase> help_formatter() { return std::make_shared<PlainFormatter>(); }

InputError bad_usage(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<CLI::App*> given = app.get_subcommands();
  const std::string see_help =
      "See 'quantscope " + (given.empty() ? "" : given[0]->get_name() + " ") + "--help'";
  const auto unknown = [&](const std::string& word, std::string_view kind,
                           const std::vector<std::string>& known) {
    return InputError(word, std::format("there is no such {}", kind),
                      std::format("The nearest is '{}'. {}",
                                  closest_word(word.substr(0, word.find('=')), known), see_help));
  };
  // An unknown flag also leaves its value where a path belongs; it is the flag that matters.
  for (const std::string& word : app.remaining(true)) {
    if (word.starts_with('-'))
      return unknown(word, "flag", flags_of(given.empty() ? app : *given[0]));
    if (given.empty()) return unknown(word, "command", commands_of(app));
  }
  return {"usage", error.what(), see_help};
}

}  // namespace quantscope::native
