#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace quantscope::inline io {

/// A value in a YAML or JSON text, which knows where in the text it is. A map keeps the order of
/// its keys. Whoever asks for another kind of value than it is gets an InputError.
class YamlValue {
 public:
  /// `source` is what errors call the text.
  static YamlValue parse(const std::string& text, const std::string& source);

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
  std::span<const YamlValue> items() const;
  /// A lone scalar counts as a list of one.
  std::vector<std::string> texts() const;

  /// A null counts as an empty map.
  const std::vector<std::string>& keys() const;
  /// Null if the key is missing or has no value.
  const YamlValue* find(std::string_view key) const;
  const YamlValue& at(std::string_view key) const;
  /// Refuses other keys, and names the nearest.
  void allow_only(std::span<const std::string> allowed) const;

  InputError error(std::string_view cause, std::string_view next_step) const;

 private:
  friend class YamlReader;
  enum class Kind : uint8_t { null, plain, quoted, list, map };

  std::optional<bool> as_flag() const;
  void require(bool holds, std::string_view kind) const;

  Kind kind_ = Kind::null;
  std::string place_;  ///< "config.yaml", "config.yaml: passes.onnx_simplify"
  std::string text_;
  std::vector<std::string> keys_;
  std::vector<YamlValue> items_;  ///< of a list, or one for each key
};

}  // namespace quantscope::inline io
