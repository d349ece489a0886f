#include "core/io/config.h"

#include <algorithm>
#include <format>

#include "core/base/strings.h"

namespace quantscope::inline io {

bool is_comment_key(const std::string& key) {
  return key.starts_with('_') || key.starts_with('#') || key.starts_with("//") ||
         key == "$schema" || lower_case(key).starts_with("comment");
}

ConfigValue ConfigValue::child(std::string_view key) const {
  ConfigValue value;
  value.source_ = source_;
  value.path_ = std::format("{}{}{}", path_, path_.empty() ? "" : ".", key);
  return value;
}

ConfigValue ConfigValue::child(size_t index) const {
  ConfigValue value;
  value.source_ = source_;
  value.path_ = std::format("{}[{}]", path_, index);
  return value;
}

void ConfigValue::set(const std::string& key, ConfigValue value) {
  const auto position = static_cast<size_t>(std::ranges::find(keys_, key) - keys_.begin());
  if (position == keys_.size()) keys_.push_back(key);
  items_.resize(keys_.size());
  items_[position] = std::move(value);
}

InputError ConfigValue::error(std::string_view cause, std::string_view next_step) const {
  return {path_.empty() ? source_ : source_ + ": " + path_, cause, next_step};
}

InputError ConfigValue::error(std::string_view key, std::string_view cause,
                              std::string_view next_step) const {
  return child(key).error(cause, next_step);
}

void ConfigValue::require(bool holds, std::string_view kind) const {
  if (holds) return;
  std::string given = std::format("{}'{:.60}'", kind_ == Kind::quoted ? "the text " : "", text_);
  if (is_null()) given = "an empty value";
  if (is_list() || is_map()) given = is_list() ? "a list" : "a map";
  throw error(std::format("{} is not {}", given, kind), std::format("Write it as {}", kind));
}

std::optional<bool> ConfigValue::as_flag() const {
  const std::string word = kind_ == Kind::plain ? lower_case(text_) : "";
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool ConfigValue::is_integer() const { return kind_ == Kind::plain && parse_integer(text_); }
bool ConfigValue::is_number() const { return kind_ == Kind::plain && parse_number(text_); }
bool ConfigValue::is_word() const {
  return kind_ == Kind::quoted || (kind_ == Kind::plain && !is_flag() && !is_number());
}

bool ConfigValue::flag() const {
  require(is_flag(), "true or false");
  return as_flag().value();
}

int64_t ConfigValue::integer() const {
  require(is_integer(), "a whole number");
  return parse_integer(text_).value();
}

double ConfigValue::number() const {
  require(is_number(), "a number");
  return parse_number(text_).value();
}

const std::string& ConfigValue::text() const {
  require(kind_ == Kind::plain || kind_ == Kind::quoted, "a text");
  return text_;
}

std::span<const ConfigValue> ConfigValue::items() const {
  require(is_list(), "a list");
  return items_;
}

std::vector<std::string> ConfigValue::texts() const {
  require(!is_map() && !is_flag(), "a list of names");
  std::vector<std::string> all;
  for (const ConfigValue& item : is_list() ? items() : std::span(this, 1))
    all.push_back(item.text());
  return all;
}

const ConfigValue::Keys& ConfigValue::keys() const {
  require(is_map() || is_null(), "a map of 'key: value'");
  return keys_;
}

const ConfigValue* ConfigValue::find(std::string_view key) const {
  const auto at = static_cast<size_t>(std::ranges::find(keys(), key) - keys_.begin());
  return at == keys_.size() || items_[at].is_null() ? nullptr : &items_[at];
}

const ConfigValue& ConfigValue::at(std::string_view key) const {
  if (const ConfigValue* value = find(key)) return *value;
  throw error(std::format("'{}' is missing", key), "Add it");
}

void ConfigValue::require_allowed(const std::string& key,
                                  std::span<const std::string> allowed) const {
  if (std::ranges::count(allowed, key) > 0) return;
  if (const auto home = homes_.find(key); home != homes_.end())
    throw error(key, "it has no meaning here", "Move it into " + home->second);
  throw error(key, "there is no such key",
              std::format("The nearest is '{}'; the keys here are {}", closest_word(key, allowed),
                          join(allowed)));
}

void ConfigValue::allow_only(std::span<const std::string> allowed) const {
  for (const std::string& key : keys()) require_allowed(key, allowed);
}

ConfigValue ConfigValue::over(const ConfigValue& base) const {
  ConfigValue merged = *this;
  if (!is_map() || !base.is_map()) return merged;
  for (const std::string& key : base.keys_) {
    const ConfigValue* inherited = base.find(key);
    if (!inherited) continue;
    if (const ConfigValue* own = find(key)) {
      merged.set(key, own->over(*inherited));
    } else if (std::ranges::count(keys_, key) == 0) {
      merged.set(key, *inherited);
    }
  }
  return merged;
}

std::optional<bool> ConfigValue::flag(std::string_view key) const {
  return has(key) ? std::optional(at(key).flag()) : std::nullopt;
}

std::optional<int64_t> ConfigValue::integer(std::string_view key, int64_t least) const {
  if (!has(key)) return std::nullopt;
  const int64_t given = at(key).integer();
  if (given >= least && given <= INT32_MAX) return given;
  throw error(key, std::format("{} is out of range", given), std::format("Give {} or more", least));
}

std::optional<double> ConfigValue::number(std::string_view key) const {
  return has(key) ? std::optional(at(key).number()) : std::nullopt;
}

const std::string& ConfigValue::word() const {
  require(is_word(), "a string");
  return text_;
}

std::optional<std::string> ConfigValue::text(std::string_view key) const {
  return has(key) ? std::optional(at(key).word()) : std::nullopt;
}

std::optional<std::string> ConfigValue::choice(std::string_view key, const Keys& choices) const {
  if (!has(key)) return std::nullopt;
  const std::string& given = at(key).word();
  if (std::ranges::count(choices, lower_case(given)) > 0) return lower_case(given);
  throw error(key, std::format("'{}' is not one of {}", given, join(choices)),
              std::format("The nearest is '{}'", closest_word(given, choices)));
}

std::span<const ConfigValue> ConfigValue::items(std::string_view key) const {
  return has(key) ? at(key).items() : std::span<const ConfigValue>();
}

std::vector<std::string> ConfigValue::texts(std::string_view key) const {
  std::vector<std::string> all;
  for (const ConfigValue& item : items(key)) all.push_back(item.word());
  return all;
}

std::vector<double> ConfigValue::numbers(std::string_view key) const {
  std::vector<double> all;
  for (const ConfigValue& item : items(key)) all.push_back(item.number());
  return all;
}

ConfigValue ConfigValue::as_section(const Keys& allowed, Homes homes) && {
  homes_ = std::move(homes);
  for (const std::string& key : keys()) {
    if (!is_comment_key(key)) require_allowed(key, allowed);
  }
  return std::move(*this);
}

ConfigValue ConfigValue::object(std::string_view key, const Keys& keys) const {
  // A section that is inherited is reported as part of this file.
  ConfigValue section = child(key);
  if (const ConfigValue* given = find(key)) {
    section.keys_ = given->keys();
    section.items_ = given->items_;
  }
  section.kind_ = Kind::map;
  return std::move(section).as_section(keys, homes_);
}

std::vector<ConfigValue> ConfigValue::objects(std::string_view key, const Keys& keys) const {
  std::vector<ConfigValue> all;
  for (ConfigValue item : items(key)) {
    item.require(item.is_map(), "a map of 'key: value'");
    all.push_back(std::move(item).as_section(keys, homes_));
  }
  return all;
}

}  // namespace quantscope::inline io
