#include "wasm/viewer/settings.h"

#include <algorithm>
#include <format>
#include <span>
#include <utility>

#include "core/base/strings.h"

namespace quantscope::viewer {
namespace {

using Names = std::span<const std::string_view>;

/// Calls `visit(key, member)`, and for an enumeration `visit(key, member, names)`.
void for_each_setting(auto& settings, auto&& visit) {
  visit("view", settings.page, Names(kPageNames));
  visit("tab", settings.tab, Names(kTabNames));
  visit("search", settings.filter.search);
  visit("op", settings.filter.op_type);
  visit("severity", settings.filter.least_severity, Names(kSeverityNames));
  visit("bad", settings.filter.bad_db);
  visit("doubtful", settings.filter.doubtful_db);
  visit("metric", settings.metric);
  visit("fold", settings.folding, Names(kFoldingNames));
  visit("error", settings.error, Names(kErrorViewNames));
  visit("sample", settings.sample);
  visit("channel", settings.channel);
}

bool parse(const std::string& text, std::string& value) {
  value = text;
  return true;
}

bool parse(const std::string& text, double& value) {
  const std::optional<double> number = parse_number(text);
  value = number.value_or(value);
  return number.has_value();
}

bool parse(const std::string& text, std::optional<size_t>& value) {
  const int64_t number = parse_integer(text).value_or(-1);
  if (!text.empty() && !std::in_range<size_t>(number)) return false;
  value = text.empty() ? std::nullopt : std::optional(static_cast<size_t>(number));
  return true;
}

template <typename Enum>
bool parse(const std::string& text, Enum& value, Names names) {
  const auto found = std::ranges::find(names, text);
  if (found != names.end()) value = static_cast<Enum>(found - names.begin());
  return found != names.end();
}

std::string write(const std::string& value) { return value; }
std::string write(double value) { return std::format("{}", value); }
std::string write(std::optional<size_t> value) { return value ? std::to_string(*value) : ""; }
std::string write(auto value, Names names) {
  return std::string(names[static_cast<size_t>(value)]);
}

}  // namespace

bool Settings::set(std::string_view key, const std::string& text) {
  bool is_taken = false;
  for_each_setting(*this, [&](std::string_view name, auto& member, auto... names) {
    if (name == key) is_taken = parse(text, member, names...);
  });
  return is_taken;
}

std::map<std::string, std::string> Settings::texts() const {
  std::map<std::string, std::string> texts;
  for_each_setting(*this, [&](const char* name, const auto& member, auto... names) {
    texts[name] = write(member, names...);
  });
  return texts;
}

}  // namespace quantscope::viewer
