#include "core/io/yaml.h"

#include <yaml-cpp/emitfromevents.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <format>
#include <sstream>

#include "core/base/strings.h"
#include "core/io/limits.h"

namespace quantscope::inline io {

class YamlReader {
 public:
  explicit YamlReader(std::string source) : source_(std::move(source)) {}

  YamlValue read(const YAML::Node& node, const std::string& path, size_t depth) {
    // Aliases let a few lines stand for a huge tree, or for an endless one.
    constexpr size_t kMostDepth = 32;
    if (++values_ > kMostConfigValues || depth > kMostDepth) {
      throw InputError(
          source_,
          std::format("it has over {} values, or over {} levels", kMostConfigValues, kMostDepth),
          "Check its anchors and aliases");
    }
    YamlValue value;
    value.place_ = path.empty() ? source_ : source_ + ": " + path;
    if (node.IsScalar()) {
      value.kind_ = node.Tag() == "!" ? Kind::quoted : Kind::plain;
      value.text_ = node.Scalar();
    } else if (node.IsSequence()) {
      value.kind_ = Kind::list;
      for (const YAML::Node& item : node)
        value.items_.push_back(
            read(item, std::format("{}[{}]", path, value.items_.size()), depth + 1));
    } else if (node.IsMap()) {
      value.kind_ = Kind::map;
      read_members(node, path, depth + 1, value);
    }
    return value;
  }

 private:
  using Kind = YamlValue::Kind;

  void read_members(const YAML::Node& node, const std::string& path, size_t depth, YamlValue& map) {
    constexpr size_t kMostKeys = 10'000;
    if (node.size() > kMostKeys)
      throw map.error(std::format("it has over {} keys", kMostKeys), "Check that it is a config");
    std::vector<std::string> own;
    for (const auto& member : node) {
      const std::string key = read(member.first, path, depth).text();
      if (std::ranges::count(own, key) > 0)
        throw map.error("the key '" + key + "' is given twice", "Keep one of them");
      own.push_back(key);
      if (key != "<<") {
        set(map, key, read(member.second, path.empty() ? key : path + "." + key, depth), true);
        continue;
      }
      const YamlValue merged = read(member.second, path, depth);
      for (const YamlValue& base : merged.is_list() ? merged.items() : std::span(&merged, 1)) {
        for (size_t i = 0; i < base.keys().size(); ++i)
          set(map, base.keys_[i], base.items_[i], false);
      }
    }
  }

  static void set(YamlValue& map, const std::string& key, YamlValue value, bool overrules) {
    const auto at = static_cast<size_t>(std::ranges::find(map.keys_, key) - map.keys_.begin());
    if (at == map.keys_.size()) {
      map.keys_.push_back(key);
      map.items_.push_back(std::move(value));
    } else if (overrules) {
      map.items_[at] = std::move(value);
    }
  }

  std::string source_;
  size_t values_ = 0;
};

namespace {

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

}  // namespace

YamlValue YamlValue::parse(const std::string& text, const std::string& source) {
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
                     "Mend it there");
  }
  while (documents.size() > 1 && documents.back().IsNull()) documents.pop_back();
  if (documents.size() > 1)
    throw InputError(source, "it holds several YAML documents", "Keep one of them");
  return YamlReader(source).read(documents.empty() ? YAML::Node() : documents[0], "", 0);
}

InputError YamlValue::error(std::string_view cause, std::string_view next_step) const {
  return {place_, cause, next_step};
}

void YamlValue::require(bool holds, std::string_view kind) const {
  if (holds) return;
  std::string given = std::format("{}'{:.60}'", kind_ == Kind::quoted ? "the text " : "", text_);
  if (is_null()) given = "an empty value";
  if (is_list() || is_map()) given = is_list() ? "a list" : "a map";
  throw error(std::format("{} is not {}", given, kind), std::format("Write it as {}", kind));
}

std::optional<bool> YamlValue::as_flag() const {
  const std::string word = kind_ == Kind::plain ? lower_case(text_) : "";
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool YamlValue::is_integer() const { return kind_ == Kind::plain && parse_integer(text_); }
bool YamlValue::is_number() const { return kind_ == Kind::plain && parse_number(text_); }
bool YamlValue::is_word() const {
  return kind_ == Kind::quoted || (kind_ == Kind::plain && !is_flag() && !is_number());
}

bool YamlValue::flag() const {
  require(is_flag(), "true or false");
  return as_flag().value();
}

int64_t YamlValue::integer() const {
  require(is_integer(), "a whole number");
  return parse_integer(text_).value();
}

double YamlValue::number() const {
  require(is_number(), "a number");
  return parse_number(text_).value();
}

const std::string& YamlValue::text() const {
  require(kind_ == Kind::plain || kind_ == Kind::quoted, "a text");
  return text_;
}

std::span<const YamlValue> YamlValue::items() const {
  require(is_list(), "a list");
  return items_;
}

std::vector<std::string> YamlValue::texts() const {
  require(!is_map() && !is_flag(), "a list of names");
  std::vector<std::string> all;
  for (const YamlValue& item : is_list() ? items() : std::span(this, 1)) all.push_back(item.text());
  return all;
}

const std::vector<std::string>& YamlValue::keys() const {
  require(is_map() || is_null(), "a map of 'key: value'");
  return keys_;
}

const YamlValue* YamlValue::find(std::string_view key) const {
  const auto at = static_cast<size_t>(std::ranges::find(keys(), key) - keys_.begin());
  return at == keys_.size() || items_[at].is_null() ? nullptr : &items_[at];
}

const YamlValue& YamlValue::at(std::string_view key) const {
  if (const YamlValue* value = find(key)) return *value;
  throw error(std::format("'{}' is missing", key), "Add it");
}

void YamlValue::allow_only(std::span<const std::string> allowed) const {
  for (size_t i = 0; i < keys().size(); ++i) {
    if (std::ranges::count(allowed, keys_[i]) > 0) continue;
    throw items_[i].error("there is no such key",
                          std::format("The nearest is '{}'; the keys here are {}",
                                      closest_word(keys_[i], allowed), join(allowed)));
  }
}

}  // namespace quantscope::inline io
