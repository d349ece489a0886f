#include "core/config/own_config.h"

#include <format>

#include "core/io/saved_path.h"

namespace quantscope::config {
namespace {

using Texts = std::vector<std::string>;

std::string key_of(const Option& option) {
  return option.traits.config_key.empty() ? option.key() : std::string(option.traits.config_key);
}

template <typename T>
Texts texts_of(const std::optional<T>& value) {
  return value ? Texts{std::format("{}", *value)} : Texts();
}

Texts read(const ConfigValue& section, const Option& option) {
  const std::string key = key_of(option);
  switch (option.type()) {
    case Type::flag:
    case Type::on_off: return texts_of(section.flag(key));
    case Type::integer: return texts_of(section.integer(key, option.traits.least));
    case Type::number: return texts_of(section.number(key));
    default: return option.is_repeatable() ? section.texts(key) : texts_of(section.text(key));
  }
}

/// `texts` are the option's, and not empty.
nlohmann::json json_of(const Option& option, const Texts& texts) {
  switch (option.type()) {
    case Type::flag:
    case Type::on_off: return true;
    case Type::integer:
    case Type::number: return nlohmann::json::parse(texts.front());
    default: return option.is_repeatable() ? nlohmann::json(texts) : nlohmann::json(texts.front());
  }
}

}  // namespace

std::vector<std::string> own_keys() {
  Texts keys;
  QuantizeRequest any;
  for (const Option& option : in_scope(options_of(any), kConfig)) keys.push_back(key_of(option));
  return keys;
}

void read_own_parameters(const ConfigValue& section, const Files& files, QuantizeRequest& request) {
  for (const Option& option : in_scope(options_of(request), kConfig)) {
    if (!option.texts().empty()) continue;
    for (const std::string& text : read(section, option))
      option.assign(option.traits.path == Path::none ? text : saved_path(text, files));
  }
}

nlohmann::json own_parameters_of(QuantizeRequest request) {
  nlohmann::json section = nlohmann::json::object();
  for (const Option& option : in_scope(options_of(request), kConfig)) {
    if (const Texts texts = option.texts(); !texts.empty())
      section[key_of(option)] = json_of(option, texts);
  }
  return section;
}

}  // namespace quantscope::config
