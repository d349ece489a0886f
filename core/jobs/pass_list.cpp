#include "core/jobs/pass_list.h"

#include <format>

#include "core/base/strings.h"
#include "core/jobs/json_text.h"
#include "core/passes/catalogue.h"

namespace quantscope::jobs {
namespace {

std::vector<passes::PassOption> options_of(const passes::Pass& pass) {
  std::vector<passes::PassOption> options = pass.other_options;
  options.insert(options.begin(), pass.switch_option());
  return options;
}

std::vector<std::string> passes_of(const passes::PassTemplate& each) {
  return ConfigValue::parse(each.passes, each.names[0]).keys();
}

}  // namespace

std::vector<report::outline::Section> pass_list() {
  std::vector<report::outline::Section> sections = {{.title = "Passes for float models"},
                                                    {.title = "Passes for Q/DQ models"},
                                                    {.title = "Templates"}};
  for (const passes::Pass& pass : passes::all_passes()) {
    std::vector<std::string> options;
    for (const auto& [name, example] : options_of(pass))
      options.push_back(std::format("{}={}", name, example));
    sections[pass.stage == passes::Stage::float_model ? 0 : 1].cards.push_back(
        {pass.full_name(),
         pass.effect == passes::Effect::keeps_function ? "keeps the function"
                                                       : "changes the function",
         std::string(pass.summary),
         {{"Takes", join(options)}}});
  }
  for (const passes::PassTemplate& each : passes::all_templates())
    sections[2].cards.push_back({join(each.names), "in this order", join(passes_of(each))});
  return sections;
}

std::string pass_list_json() {
  Json list;
  for (const passes::Pass& pass : passes::all_passes()) {
    Json options;
    for (const auto& [name, example] : options_of(pass)) options[std::string(name)] = example;
    list["passes"].push_back({{"name", pass.full_name()},
                              {"for", pass.stage == passes::Stage::float_model ? "float" : "qdq"},
                              {"keeps_function", pass.effect == passes::Effect::keeps_function},
                              {"summary", pass.summary},
                              {"options", options}});
  }
  for (const passes::PassTemplate& each : passes::all_templates()) {
    for (const std::string& name : each.names) list["templates"][name] = passes_of(each);
  }
  return json_text(list);
}

}  // namespace quantscope::jobs
