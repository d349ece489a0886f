// A program that the build runs: it prints the table as JSON, for web/page/option_table.ts and for
// the Python package's _keywords.py.

#include <nlohmann/json.hpp>

#include <array>
#include <cstdio>

#include "core/config/commands.h"

namespace quantscope::config {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Options& options) {
  // In the order of the enums.
  constexpr std::array kTypes = {"flag",   "on_off", "text", "integer",
                                 "number", "size",   "list", "pairs"};
  constexpr std::array kPaths = {"none", "read", "written"};
  Json rows = Json::array();
  for (const Option& option : options) {
    const Traits& traits = option.traits;
    Json choices = Json::array();
    for (const auto& [value, label] : traits.choices)
      choices.push_back({{"value", value}, {"label", label.empty() ? value : label}});
    rows.push_back({{"name", option.name},
                    {"type", kTypes.at(static_cast<size_t>(option.type()))},
                    {"value_name", option.value_name},
                    {"help", option.description()},
                    {"default", traits.default_value},
                    {"choices", choices},
                    {"path", kPaths.at(static_cast<size_t>(traits.path))},
                    {"is_positional", traits.is_positional},
                    {"aliases", traits.aliases},
                    {"in_python", option.is_in(kPython)},
                    {"in_shards", option.is_in(kShards)},
                    {"label", traits.label},
                    {"is_basic", traits.is_basic}});
  }
  return rows;
}

Json for_page(auto request) { return json_of(in_scope(options_of(request), kPage)); }

Json table() {
  Json json = {{"page",
                {{"compare", for_page(CompareRequest())},
                 {"quantize", for_page(QuantizeRequest())},
                 {"tune", for_page(TuneRequest())},
                 {"audit", for_page(AuditRequest())}}}};
  for (Command& command : commands()) json["commands"][command.name] = json_of(command.options());
  return json;
}

}  // namespace
}  // namespace quantscope::config

int main() { return std::puts(quantscope::config::table().dump().c_str()) < 0 ? 1 : 0; }
