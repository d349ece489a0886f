#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace quantscope::inline io {

/// An object of a JSON config file, which knows where in the file it is. A member that is null
/// counts as absent. All that is wrong throws InputError.
class ConfigObject {
 public:
  /// By key, the object in which it belongs.
  using Homes = std::map<std::string, std::string>;

  /// Refuses keys other than `keys`, naming the nearest or their home. Those that look like
  /// comments are skipped.
  static ConfigObject parse(const std::string& text, const std::string& file,
                            const std::vector<std::string>& keys, Homes homes = {});

  /// With the members of `base` that it lacks, also within objects. A null takes one away.
  ConfigObject over(const ConfigObject& base) const;

  bool has(const std::string& key) const;
  const nlohmann::json& json() const { return json_; }
  InputError error(const std::string& key, std::string_view cause,
                   std::string_view next_step) const;

  std::optional<std::string> text(const std::string& key) const;
  std::optional<std::string> choice(const std::string& key,
                                    const std::vector<std::string>& choices) const;
  std::optional<bool> flag(const std::string& key) const;
  std::optional<int64_t> integer(const std::string& key, int64_t least) const;
  std::optional<double> number(const std::string& key) const;
  std::vector<std::string> texts(const std::string& key) const;
  std::vector<double> numbers(const std::string& key) const;
  ConfigObject object(const std::string& key, const std::vector<std::string>& keys) const;
  std::vector<ConfigObject> objects(const std::string& key,
                                    const std::vector<std::string>& keys) const;

 private:
  ConfigObject(nlohmann::json json, std::string place, const std::vector<std::string>& keys,
               Homes homes);

  std::string place_of(const std::string& key) const;
  template <typename T>
  std::optional<T> read(const std::string& key, bool (*fits)(const nlohmann::json&),
                        std::string_view kind) const;

  nlohmann::json json_;
  std::string place_;  ///< "config.json:", "config.json: model_parameters"
  Homes homes_;
};

}  // namespace quantscope::inline io
