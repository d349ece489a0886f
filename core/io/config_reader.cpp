// From YAML or JSON text to a ConfigValue.

#include <nlohmann/json.hpp>
#include <yaml-cpp/emitfromevents.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <format>
#include <set>
#include <sstream>

#include "core/base/strings.h"
#include "core/io/config.h"
#include "core/io/limits.h"

namespace quantscope::inline io {
namespace {

using Json = nlohmann::ordered_json;

/// Keys are looked up one by one, so the time grows with the square of their number.
void limit_keys(size_t keys, const std::string& source) {
  constexpr size_t kMostKeys = 10'000;
  if (keys <= kMostKeys) return;
  throw InputError(source, std::format("it has over {} keys", kMostKeys),
                   "Check that it is a config");
}

/// At a stray comma, yaml-cpp makes empty documents without end.
bool has_an_end(const std::string& text) {
  constexpr size_t kMostDocuments = 100;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  YAML::Emitter unread;
  YAML::EmitFromEvents listener(unread);
  size_t documents = 0;
  while (documents <= kMostDocuments && parser.HandleNextDocument(listener)) ++documents;
  return documents <= kMostDocuments;
}

YAML::Node parse_yaml(const std::string& text, const std::string& source) {
  limit_bytes(text.size(), kMostConfigBytes, source);
  std::vector<YAML::Node> documents;
  try {
    if (!has_an_end(text)) {
      throw InputError(source, "it is not valid YAML or JSON", "Look for a comma outside brackets");
    }
    documents = YAML::LoadAll(text);
  } catch (const YAML::Exception& error) {
    throw InputError(source,
                     std::format("it is not valid YAML or JSON at line {}, column {}: {}",
                                 error.mark.line + 1, error.mark.column + 1, error.msg),
                     "Correct it there");
  }
  while (documents.size() > 1 && documents.back().IsNull()) documents.pop_back();
  if (documents.size() > 1)
    throw InputError(source, "it holds several YAML documents", "Keep one of them");
  return documents.empty() ? YAML::Node() : documents[0];
}

Json parse_json(const std::string& text, const std::string& source) {
  // The parser would keep the last of two equal keys, and drop the other in silence.
  std::vector<std::set<std::string>> seen;
  const auto refuse_repeats = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
    if (event == Json::parse_event_t::object_start) seen.emplace_back();
    if (event == Json::parse_event_t::object_end) seen.pop_back();
    if (event != Json::parse_event_t::key) return true;
    const auto key = parsed.get<std::string>();
    if (!seen.back().insert(key).second && !is_comment_key(key))
      throw InputError(source, "the key '" + key + "' is given twice", "Keep one of them");
    limit_keys(seen.back().size(), source);
    return true;
  };
  try {
    return Json::parse(limited_json(text, source, kMostConfigValues), refuse_repeats,
                       /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view said = error.what();
    throw InputError(source,
                     std::format("it is not valid JSON: {}", said.substr(said.find("] ") + 2)),
                     "Correct it there");
  }
}

}  // namespace

/// Each `read` fills a null `value` that already knows its place.
class ConfigReader {
 public:
  static ConfigValue read(const Json& json, ConfigValue value) {
    if (json.is_object()) {
      value.kind_ = Kind::map;
      for (const auto& [key, member] : json.items()) value.set(key, read(member, value.child(key)));
    } else if (json.is_array()) {
      value.kind_ = Kind::list;
      for (const Json& item : json)
        value.items_.push_back(read(item, value.child(value.items_.size())));
    } else if (!json.is_null()) {
      value.kind_ = json.is_string() ? Kind::quoted : Kind::plain;
      value.text_ = json.is_string() ? json.get<std::string>() : json.dump();
    }
    return value;
  }

  ConfigValue read(const YAML::Node& node, ConfigValue value, size_t depth) {
    // Aliases let a few lines stand for a huge tree, or for an endless one.
    constexpr size_t kMostDepth = 32;
    if (++values_ > kMostConfigValues || depth > kMostDepth) {
      throw InputError(
          value.source_,
          std::format("it has over {} values, or over {} levels", kMostConfigValues, kMostDepth),
          "Check its anchors and aliases");
    }
    if (node.IsScalar()) {
      value.kind_ = node.Tag() == "!" ? Kind::quoted : Kind::plain;
      value.text_ = node.Scalar();
    } else if (node.IsSequence()) {
      value.kind_ = Kind::list;
      for (const YAML::Node& item : node)
        value.items_.push_back(read(item, value.child(value.items_.size()), depth + 1));
    } else if (node.IsMap()) {
      read_members(node, depth + 1, value);
    }
    return value;
  }

 private:
  using Kind = ConfigValue::Kind;

  void read_members(const YAML::Node& node, size_t depth, ConfigValue& map) {
    limit_keys(node.size(), map.source_);
    const ConfigValue same_place = map;
    map.kind_ = Kind::map;
    std::set<std::string> own;
    for (const auto& member : node) {
      const std::string key = read(member.first, same_place, depth).text();
      if (!own.insert(key).second)
        throw map.error("the key '" + key + "' is given twice", "Keep one of them");
      if (key != "<<") {
        map.set(key, read(member.second, map.child(key), depth));
        continue;
      }
      const ConfigValue merged = read(member.second, same_place, depth);
      for (const ConfigValue& base : merged.is_list() ? merged.items() : std::span(&merged, 1)) {
        for (size_t i = 0; i < base.keys().size(); ++i) {
          if (std::ranges::count(map.keys_, base.keys_[i]) == 0)
            map.set(base.keys_[i], base.items_[i]);
        }
      }
    }
  }

  size_t values_ = 0;
};

ConfigValue ConfigValue::parse(const std::string& text, const std::string& source) {
  ConfigValue root;
  root.source_ = source;
  return ConfigReader().read(parse_yaml(text, source), std::move(root), 0);
}

ConfigValue ConfigValue::parse(const std::string& text, const std::string& source, const Keys& keys,
                               Homes homes) {
  ConfigValue root;
  root.source_ = source;
  const Json parsed = parse_json(text, source);
  if (!parsed.is_object())
    throw root.error("it is not a JSON object", "Give it the keys " + join(keys));
  return ConfigReader::read(parsed, std::move(root)).as_section(keys, std::move(homes));
}

std::string ConfigValue::json() const {
  const auto quoted = [](const std::string& word) {
    return Json(word).dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  if (is_null()) return "null";
  if (is_word()) return quoted(text_);
  if (is_flag()) return flag() ? "true" : "false";
  if (is_number()) return (is_integer() ? Json(integer()) : Json(number())).dump();
  std::vector<std::string> parts;
  for (size_t i = 0; i < items_.size(); ++i)
    parts.push_back((is_map() ? quoted(keys_[i]) + ": " : "") + items_[i].json());
  return is_map() ? "{" + join(parts) + "}" : "[" + join(parts) + "]";
}

}  // namespace quantscope::inline io
