#include "core/io/text_message.h"

#include <algorithm>
#include <format>

#include "core/base/error.h"

namespace quantscope::inline io {
namespace {

constexpr std::string_view kWhitespace = " \t\r\n";
constexpr int kDeepest = 32;

class Parser {
 public:
  Parser(std::string_view text, const std::string& path) : rest_(text), path_(path) {}

  /// Up to `closer`, which is 0 for the end of the text.
  std::vector<TextField> fields(char closer, int depth) {
    if (depth > kDeepest) fail("its messages are nested too deeply");
    std::vector<TextField> all;
    while (closer ? !take(closer) : peek() != 0) {
      const std::string name = word();
      take(':');
      if (!take('[')) {
        all.push_back(field(name, depth));
      } else {
        for (; !take(']'); take(',')) all.push_back(field(name, depth));
      }
      if (!take(',')) take(';');
    }
    return all;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(path_, std::format("line {}: {}", line_, cause),
                     "Correct it there, or give the file as it was written");
  }

  char next() {
    if (rest_.empty()) fail("it ends too early");
    const char first = rest_.front();
    rest_.remove_prefix(1);
    if (first == '\n') ++line_;
    return first;
  }

  /// The next character that is neither blank nor part of a comment, or 0.
  char peek() {
    for (bool in_comment = false; !rest_.empty(); next()) {
      in_comment = rest_.front() == '#' || (in_comment && rest_.front() != '\n');
      if (!in_comment && kWhitespace.find(rest_.front()) == std::string_view::npos)
        return rest_.front();
    }
    return 0;
  }

  bool take(char mark) { return peek() == mark && next() == mark; }

  std::string word() {
    if (peek() == 0) fail("it ends too early");
    const size_t length = std::min(rest_.find_first_of(" \t\r\n:{}<>[],;#\"'"), rest_.size());
    if (length == 0) fail(std::format("'{}' is out of place", rest_.front()));
    std::string text(rest_.substr(0, length));
    rest_.remove_prefix(length);
    return text;
  }

  std::string quoted(char quote) {
    const auto has_digit = [&] {
      return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '7';
    };
    std::string text;
    for (char each = next(); each != quote; each = next()) {
      if (each != '\\') {
        text += each;
      } else if (!has_digit()) {
        each = next();
        text += each == 'n' ? '\n' : each == 't' ? '\t' : each;
      } else {
        int code = 0;
        for (int digits = 0; digits < 3 && has_digit(); ++digits) code = code * 8 + (next() - '0');
        text += static_cast<char>(code);
      }
    }
    return text;
  }

  TextField field(const std::string& name, int depth) {
    const char first = peek();
    TextField result{.name = name, .line = line_};
    if (first == '{' || first == '<') {
      result.fields = fields(next() == '{' ? '}' : '>', depth + 1);
    } else {
      result.value = first == '"' || first == '\'' ? quoted(next()) : word();
    }
    return result;
  }

  std::string_view rest_;
  const std::string& path_;
  size_t line_ = 1;
};

}  // namespace

const TextField* TextField::find(std::string_view field) const {
  const auto found = std::ranges::find(fields, field, &TextField::name);
  return found == fields.end() ? nullptr : &*found;
}

TextField parse_text_message(std::string_view text, const std::string& path) {
  return {.line = 1, .fields = Parser(text, path).fields(0, 0)};
}

std::string text_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char each : text) {
    const bool is_plain = each >= ' ' && each < 0x7F && each != '"' && each != '\\';
    literal += is_plain ? std::string(1, static_cast<char>(each)) : std::format("\\{:03o}", each);
  }
  return literal + "\"";
}

}  // namespace quantscope::inline io
