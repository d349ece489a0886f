// A row of the options table. Each request lists its rows beside its fields, in `options_of`. The
// command line, Python, the page, config files and shards all read and write a request through
// them.

#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace quantscope::options {

/// A flag such as --no-diagnosis, which turns its field off.
struct Negated {
  bool* field;
};
/// A truth value that the command line spells out: --fusion on.
struct OnOff {
  bool* field;
};
/// A number of bytes with a unit: 512M.
struct ByteSize {
  std::optional<uint64_t>* field;
};

/// Where an option's value goes. An empty or false field means that the option is not given.
using Field =
    std::variant<bool*, Negated, OnOff, std::string*, std::optional<std::string>*,
                 std::optional<int64_t>*, std::optional<uint64_t>*, std::optional<double>*,
                 ByteSize, std::vector<std::string>*, std::map<std::string, std::string>*>;

/// `list` and `pairs` may be given several times.
enum class Type : uint8_t { flag, on_off, text, integer, number, size, list, pairs };

/// The sections of --help, in their order.
enum class Group : uint8_t {
  general,
  results,
  dumps,
  data,
  images,
  scheme,
  passes,
  remedies,
  running,
  npu_hosts,
  msprobe,
  xslim
};

// Where an option can be given besides the command line, which has them all.
inline constexpr unsigned kPython = 1;
inline constexpr unsigned kPage = 2;    ///< only for the options of a request
inline constexpr unsigned kConfig = 4;  ///< our section of an XSlim config; only for `quantize`
inline constexpr unsigned kShards = 8;  ///< each shard of a run, and not only its merge
inline constexpr unsigned kOnlyCommandLine = kPython | kPage | kConfig | kShards;  ///< as `not_in`

/// Whether the value names a file.
enum class Path : uint8_t { none, read, written };

struct Choice {
  std::string_view value;
  std::string_view label;  ///< in the page, if the value is not clear enough
};

/// What only some options have.
struct Traits {
  std::string_view default_value;  ///< as the help gives it
  /// The usual values. For a file that is written, how its name may end in the page.
  std::vector<Choice> choices;
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
  Path path = Path::none;
  bool is_positional = false;
  bool is_required = false;
  std::string_view aliases;     ///< "-o,--output_path"
  std::string_view config_key;  ///< if it is not the name with underscores
  std::string_view needs;       ///< another option's name
  std::string_view excludes;    ///< other options' names, with commas between them
  unsigned not_in = 0;          ///< kPython, kPage, kConfig, kShards
  /// Of its field in the page. An option without one is filled from the dropped files.
  std::string_view label;
  bool is_basic = false;  ///< the page shows its field without "More options"
};

struct Option {
  std::string_view name;  ///< "per-tensor": --per-tensor, and per_tensor in Python and configs
  Field field;
  std::string_view value_name;  ///< "N". With a comma in it, commas do not separate list items.
  std::string help;
  Traits traits;
  Group group = Group::general;

  Type type() const;
  bool is_repeatable() const { return type() == Type::list || type() == Type::pairs; }
  bool is_in(unsigned scope) const { return (traits.not_in & scope) == 0; }
  /// As messages call it: "--per-tensor", or "MODEL" for a positional argument.
  std::string flag() const;
  /// With underscores.
  std::string key() const;
  /// The help, followed by the default.
  std::string description() const;

  /// Parses a value into the field, or adds it to a list. Throws InputError.
  void assign(const std::string& text) const;
  /// What `assign` would take to give the field its present value.
  std::vector<std::string> texts() const;
  /// Throws InputError unless `text` is one of the choices. `kind` is what they are: "method".
  size_t choice_index(const std::string& text, std::string_view kind) const;
};

/// Rows that are bound to the fields of one object, which must outlive them.
using Options = std::vector<Option>;
/// Values as text, by the options' names: the form in which every shell gives them.
using Values = std::map<std::string, std::vector<std::string>, std::less<>>;

void add(Options& options, Group group, std::initializer_list<Option> rows);
/// Those that can be given in a scope such as kPage.
Options in_scope(Options options, unsigned scope);
/// Throws InputError if there is none.
const Option& option_named(const Options& options, std::string_view name);

/// Sets the fields. Throws InputError for an unknown, malformed or missing option, and for two that
/// exclude each other.
void assign(const Options& options, const Values& values);
/// The inverse.
Values values_of(const Options& options);

}  // namespace quantscope::options
