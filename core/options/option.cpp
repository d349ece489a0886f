#include "core/options/option.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "core/base/error.h"
#include "core/base/strings.h"

namespace quantscope::options {
namespace {

using Texts = std::vector<std::string>;
using Pairs = std::map<std::string, std::string>;

/// Reads one value of an option into each kind of field.
class Parser {
 public:
  Parser(const Option& option, const std::string& text) : option_(option), text_(text) {}

  void operator()(bool* field) const { *field = truth(); }
  void operator()(Negated flag) const { *flag.field = !truth(); }
  void operator()(OnOff setting) const { *setting.field = truth(); }
  void operator()(std::string* field) const { *field = text_; }
  void operator()(std::optional<std::string>* field) const { *field = text_; }
  void operator()(std::optional<int64_t>* field) const { *field = integer(option_.traits.least); }
  void operator()(std::optional<uint64_t>* field) const {
    *field = static_cast<uint64_t>(integer(std::max<int64_t>(option_.traits.least, 0)));
  }
  void operator()(std::optional<double>* field) const {
    *field = parse_number(text_);
    if (!*field) throw error("it is not a number", "Write it like 0.5");
  }
  void operator()(ByteSize size) const { *size.field = bytes(); }
  void operator()(Texts* field) const { field->push_back(text_); }
  void operator()(Pairs* field) const {
    const size_t equals = text_.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw error("it is not KEY=VALUE", "Put = between the key and its value");
    if (!field->emplace(text_.substr(0, equals), text_.substr(equals + 1)).second)
      throw error("its key is given twice", "Keep one value");
  }

  bool truth() const {
    // Each word for false is followed by its opposite.
    constexpr auto kWords =
        std::to_array<std::string_view>({"false", "true", "off", "on", "no", "yes", "0", "1"});
    const auto found = std::ranges::find(kWords, lower_case(text_));
    if (found == kWords.end()) throw error("it is neither on nor off", "Give true or false");
    return (found - kWords.begin()) % 2 == 1;
  }

 private:
  InputError error(std::string_view cause, std::string_view next_step) const {
    return {option_.flag() + " " + text_, cause, next_step};
  }

  int64_t integer(int64_t least) const {
    const int64_t most = option_.traits.most;
    const std::optional<int64_t> number = parse_integer(text_);
    if (number && *number >= least && *number <= most) return *number;
    if (least == INT64_MIN) throw error("it is not a whole number", "Write it like 2");
    throw error("it is not a valid count",
                std::format("Give a whole number from {} {}", least,
                            most == INT64_MAX ? "up" : "to " + std::to_string(most)));
  }

  /// "512M", "1.5 GiB", "2gb". All units are powers of 1024.
  uint64_t bytes() const {
    std::string number = lower_case(trim(text_));
    if (number.ends_with('b')) number.pop_back();
    if (number.ends_with('i')) number.pop_back();
    const size_t unit =
        number.empty() ? std::string::npos : std::string_view("kmgt").find(number.back());
    if (unit != std::string::npos) number.pop_back();
    const double size =
        std::ldexp(parse_number(number).value_or(0), 10 * static_cast<int>(unit + 1));
    if (size < 1 || size > 0x1p60) throw error("it is not a size", "Write it like 512M or 2G");
    return static_cast<uint64_t>(size);
  }

  const Option& option_;
  const std::string& text_;
};

/// The inverse of Parser.
struct Printer {
  Texts operator()(bool* field) const { return *field ? Texts{"true"} : Texts(); }
  Texts operator()(Negated flag) const { return *flag.field ? Texts() : Texts{"true"}; }
  Texts operator()(OnOff setting) const { return *setting.field ? Texts{"on"} : Texts(); }
  Texts operator()(std::string* field) const { return field->empty() ? Texts() : Texts{*field}; }
  template <typename T>
  Texts operator()(std::optional<T>* field) const {
    return *field ? Texts{std::format("{}", **field)} : Texts();
  }
  Texts operator()(ByteSize size) const { return (*this)(size.field); }
  Texts operator()(Texts* field) const { return *field; }
  Texts operator()(Pairs* field) const {
    Texts texts;
    for (const auto& [key, value] : *field) texts.push_back(key + "=" + value);
    return texts;
  }
};

/// A flag that is given as false counts as absent.
bool is_given(const Options& options, std::string_view name, const Values& values) {
  const auto found = values.find(name);
  if (found == values.end() || found->second.empty()) return false;
  const Option& option = option_named(options, name);
  return option.type() != Type::flag || Parser(option, found->second.back()).truth();
}

void check_relations(const Option& option, const Options& options, const Values& values) {
  const Traits& traits = option.traits;
  if (!is_given(options, option.name, values)) {
    if (traits.is_required) throw InputError(option.flag(), "it is required", "Give it");
    return;
  }
  if (!traits.needs.empty() && !is_given(options, traits.needs, values)) {
    throw InputError(option.flag(), "it requires " + option_named(options, traits.needs).flag(),
                     "Add that, or leave it out");
  }
  for (const std::string_view other : split(traits.excludes, ',')) {
    if (!is_given(options, other, values)) continue;
    throw InputError(option.flag(), "it excludes " + option_named(options, other).flag(),
                     "Give one of the two");
  }
}

}  // namespace

Type Option::type() const {
  // In the order of Field's alternatives.
  constexpr std::array kTypes = {Type::flag, Type::flag,    Type::on_off,  Type::text,
                                 Type::text, Type::integer, Type::integer, Type::number,
                                 Type::size, Type::list,    Type::pairs};
  static_assert(kTypes.size() == std::variant_size_v<Field>);
  return kTypes[field.index()];
}

std::string Option::flag() const {
  return traits.is_positional ? std::string(value_name) : "--" + std::string(name);
}

std::string Option::key() const {
  std::string key(name);
  std::ranges::replace(key, '-', '_');
  return key;
}

std::string Option::description() const {
  if (traits.default_value.empty()) return help;
  return help + ". Default: " + std::string(traits.default_value);
}

void Option::assign(const std::string& text) const { std::visit(Parser(*this, text), field); }

std::vector<std::string> Option::texts() const { return std::visit(Printer(), field); }

size_t Option::choice_index(const std::string& text, std::string_view kind) const {
  Texts values;
  for (const Choice& choice : traits.choices) values.emplace_back(choice.value);
  const auto found = std::ranges::find(values, text);
  if (found == values.end()) {
    throw InputError(flag() + " " + text, "there is no such " + std::string(kind),
                     "Use " + join(values));
  }
  return static_cast<size_t>(found - values.begin());
}

void add(Options& options, Group group, std::initializer_list<Option> rows) {
  for (const Option& row : rows) options.emplace_back(row).group = group;
}

Options in_scope(Options options, unsigned scope) {
  std::erase_if(options, [&](const Option& option) { return !option.is_in(scope); });
  return options;
}

const Option& option_named(const Options& options, std::string_view name) {
  const auto found = std::ranges::find(options, name, &Option::name);
  if (found == options.end())
    throw InputError("--" + std::string(name), "this command has no such option", "Leave it out");
  return *found;
}

void assign(const Options& options, const Values& values) {
  for (const auto& [name, texts] : values) {
    const Option& option = option_named(options, name);
    if (texts.size() > 1 && !option.is_repeatable())
      throw InputError(option.flag(), "it takes one value, and has " + join(texts), "Keep one");
    for (const std::string& text : texts) option.assign(text);
  }
  for (const Option& option : options) check_relations(option, options, values);
}

Values values_of(const Options& options) {
  Values values;
  for (const Option& option : options) {
    if (Texts texts = option.texts(); !texts.empty()) values.emplace(option.name, std::move(texts));
  }
  return values;
}

}  // namespace quantscope::options
