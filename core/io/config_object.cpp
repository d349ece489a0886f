#include "core/io/config_object.h"

#include <format>
#include <set>

#include "core/base/strings.h"
#include "core/io/limits.h"

namespace quantscope::inline io {
namespace {

using Value = nlohmann::json;

bool is_comment(const std::string& key) {
  return key.starts_with('_') || key.starts_with('#') || key.starts_with("//") ||
         key == "$schema" || lower_case(key).starts_with("comment");
}

bool is_text(const Value& value) { return value.is_string(); }
bool is_number(const Value& value) { return value.is_number(); }
bool is_object(const Value& value) { return value.is_object(); }
template <bool (*Fits)(const Value&)>
bool is_list(const Value& value) {
  return value.is_array() && std::all_of(value.begin(), value.end(), Fits);
}

}  // namespace

ConfigObject::ConfigObject(Value json, std::string place, const std::vector<std::string>& keys,
                           Homes homes)
    : json_(std::move(json)), place_(std::move(place)), homes_(std::move(homes)) {
  for (const auto& member : json_.items()) {
    if (is_comment(member.key()) || std::ranges::count(keys, member.key()) > 0) continue;
    if (const auto home = homes_.find(member.key()); home != homes_.end())
      throw error(member.key(), "it has no meaning here", "Move it into " + home->second);
    throw error(member.key(), "there is no such key",
                std::format("The nearest is '{}'; the keys here are {}",
                            closest_word(member.key(), keys), join(keys)));
  }
}

ConfigObject ConfigObject::parse(const std::string& text, const std::string& file,
                                 const std::vector<std::string>& keys, Homes homes) {
  // The parser would keep the last of two equal keys, and drop the other in silence.
  std::vector<std::set<std::string>> seen;
  const auto refuse_repeats = [&](int /*depth*/, Value::parse_event_t event, const Value& parsed) {
    if (event == Value::parse_event_t::object_start) seen.emplace_back();
    if (event == Value::parse_event_t::object_end) seen.pop_back();
    if (event != Value::parse_event_t::key || is_comment(parsed)) return true;
    if (!seen.back().insert(parsed.get<std::string>()).second) {
      throw InputError(file, "the key " + parsed.dump() + " is given twice", "Keep one of them");
    }
    return true;
  };
  Value json;
  try {
    json = Value::parse(limited_json(text, file, kMostConfigValues), refuse_repeats,
                        /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Value::exception& error) {
    const std::string_view said = error.what();
    throw InputError(file,
                     std::format("it is not valid JSON: {}", said.substr(said.find("] ") + 2)),
                     "Mend it there");
  }
  if (!json.is_object()) {
    throw InputError(file, "it is not a JSON object", "Give it the keys " + join(keys));
  }
  return {std::move(json), file + ":", keys, std::move(homes)};
}

ConfigObject ConfigObject::over(const ConfigObject& base) const {
  ConfigObject merged = *this;
  merged.json_ = base.json_;
  merged.json_.merge_patch(json_);
  return merged;
}

std::string ConfigObject::place_of(const std::string& key) const {
  return place_ + (place_.ends_with(':') ? " " : ".") + key;
}

InputError ConfigObject::error(const std::string& key, std::string_view cause,
                               std::string_view next_step) const {
  return {place_of(key), cause, next_step};
}

bool ConfigObject::has(const std::string& key) const {
  return json_.contains(key) && !json_[key].is_null();
}

template <typename T>
std::optional<T> ConfigObject::read(const std::string& key, bool (*fits)(const Value&),
                                    std::string_view kind) const {
  if (!has(key)) return std::nullopt;
  if (!fits(json_[key])) {
    throw error(key, std::format("{:.60} is not {}", json_[key].dump(), kind),
                std::format("Write it as {}", kind));
  }
  return std::optional<T>(std::in_place, json_[key].get<T>());
}

std::optional<std::string> ConfigObject::text(const std::string& key) const {
  return read<std::string>(key, is_text, "a string");
}

std::optional<std::string> ConfigObject::choice(const std::string& key,
                                                const std::vector<std::string>& choices) const {
  const std::optional<std::string> given = text(key);
  if (!given) return std::nullopt;
  if (std::ranges::count(choices, lower_case(*given)) == 0) {
    throw error(key, std::format("'{}' is not one of {}", *given, join(choices)),
                std::format("The nearest is '{}'", closest_word(*given, choices)));
  }
  return lower_case(*given);
}

std::optional<bool> ConfigObject::flag(const std::string& key) const {
  return read<bool>(key, [](const Value& value) { return value.is_boolean(); }, "true or false");
}

std::optional<int64_t> ConfigObject::integer(const std::string& key, int64_t least) const {
  const auto given = read<int64_t>(
      key, [](const Value& value) { return value.is_number_integer(); }, "a whole number");
  if (given && (*given < least || *given > INT32_MAX)) {
    throw error(key, std::format("{} is out of range", *given),
                std::format("Give {} or more", least));
  }
  return given;
}

std::optional<double> ConfigObject::number(const std::string& key) const {
  return read<double>(key, is_number, "a number");
}

std::vector<std::string> ConfigObject::texts(const std::string& key) const {
  using List = std::vector<std::string>;
  return read<List>(key, is_list<is_text>, "a list of strings").value_or(List());
}

std::vector<double> ConfigObject::numbers(const std::string& key) const {
  using List = std::vector<double>;
  return read<List>(key, is_list<is_number>, "a list of numbers").value_or(List());
}

ConfigObject ConfigObject::object(const std::string& key,
                                  const std::vector<std::string>& keys) const {
  return {read<Value::object_t>(key, is_object, "an object").value_or(Value::object_t()),
          place_of(key), keys, homes_};
}

std::vector<ConfigObject> ConfigObject::objects(const std::string& key,
                                                const std::vector<std::string>& keys) const {
  std::vector<ConfigObject> list;
  for (Value& item : read<Value::array_t>(key, is_list<is_object>, "a list of objects")
                         .value_or(Value::array_t())) {
    list.push_back(ConfigObject(std::move(item), std::format("{}[{}]", place_of(key), list.size()),
                                keys, homes_));
  }
  return list;
}

}  // namespace quantscope::inline io
