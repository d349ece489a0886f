#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace quantscope::inline io {

/// JSON has no comments of its own, so people write them under keys such as "_note".
bool is_comment_key(const std::string& key);

/// A value in a YAML or JSON config, which knows where in the file it is. A map keeps the order of
/// its keys, and a member that is null counts as absent. Asking for another kind of value than it
/// holds throws InputError.
class ConfigValue {
 public:
  using Keys = std::vector<std::string>;
  /// For each key, the section in which it belongs.
  using Homes = std::map<std::string, std::string>;

  /// YAML, of which JSON is a part. `source` is what errors call the text.
  static ConfigValue parse(const std::string& text, const std::string& source);
  /// A JSON object, in which comments are allowed. Checks its keys as `object` does.
  static ConfigValue parse(const std::string& text, const std::string& source, const Keys& keys,
                           Homes homes = {});

  bool is_null() const { return kind_ == Kind::null; }
  bool is_list() const { return kind_ == Kind::list; }
  bool is_map() const { return kind_ == Kind::map; }
  bool is_flag() const { return as_flag().has_value(); }
  bool is_integer() const;
  bool is_number() const;
  /// A scalar that is neither a flag nor a number.
  bool is_word() const;

  bool flag() const;
  int64_t integer() const;
  double number() const;
  /// Any scalar, as it is written.
  const std::string& text() const;
  std::span<const ConfigValue> items() const;
  /// A single scalar counts as a list of one.
  std::vector<std::string> texts() const;
  std::string json() const;

  /// A null counts as an empty map.
  const Keys& keys() const;
  bool has(std::string_view key) const { return find(key) != nullptr; }
  /// Null if the member is absent.
  const ConfigValue* find(std::string_view key) const;
  const ConfigValue& at(std::string_view key) const;
  /// Refuses other keys, and names the nearest or the section in which they belong.
  void allow_only(std::span<const std::string> allowed) const;
  /// With the members of `base` that it lacks, also within maps. A null removes one.
  ConfigValue over(const ConfigValue& base) const;

  // Optional members. A list is empty if it is absent. Here a text is never a number or a flag.
  std::optional<bool> flag(std::string_view key) const;
  std::optional<int64_t> integer(std::string_view key, int64_t least) const;
  std::optional<double> number(std::string_view key) const;
  std::optional<std::string> text(std::string_view key) const;
  /// In lower case.
  std::optional<std::string> choice(std::string_view key, const Keys& choices) const;
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<double> numbers(std::string_view key) const;
  /// Allows only `keys`, and keys that look like comments.
  ConfigValue object(std::string_view key, const Keys& keys) const;
  std::vector<ConfigValue> objects(std::string_view key, const Keys& keys) const;

  InputError error(std::string_view cause, std::string_view next_step) const;
  /// About a member, whether or not it is there.
  InputError error(std::string_view key, std::string_view cause, std::string_view next_step) const;

 private:
  friend class ConfigReader;
  enum class Kind : uint8_t { null, plain, quoted, list, map };

  /// A null in the place of a member or an item.
  ConfigValue child(std::string_view key) const;
  ConfigValue child(size_t index) const;
  void set(const std::string& key, ConfigValue value);
  ConfigValue as_section(const Keys& allowed, Homes homes) &&;
  std::span<const ConfigValue> items(std::string_view key) const;
  const std::string& word() const;
  std::optional<bool> as_flag() const;
  void require(bool holds, std::string_view kind) const;
  void require_allowed(const std::string& key, std::span<const std::string> allowed) const;

  Kind kind_ = Kind::null;
  std::string source_;
  std::string path_;  ///< "passes.onnx_simplify"; empty at the top
  std::string text_;
  Keys keys_;
  std::vector<ConfigValue> items_;  ///< of a list, or one for each key
  Homes homes_;
};

}  // namespace quantscope::inline io
