#include "core/io/numbers.h"

#include <wuffs-unsupported-snapshot.c>  // its own header, too

#include <algorithm>
#include <string>

#include "core/base/error.h"
#include "core/io/text.h"

namespace quantscope::inline io {
namespace {

constexpr size_t kScannedBytes = 1 << 16;
/// The largest double takes 316 characters under "%f".
constexpr size_t kLongestNumber = 400;
constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

bool is_separator(char c) {
  switch (c) {
    case ' ':
    case '\t':
    case ',':
    case ';':
    case '[':
    case ']': return true;
    default: return false;
  }
}

class NumberScanner {
 public:
  NumberScanner(std::string_view name, size_t header_lines, const NumberVisitor& visit)
      : name_(name), header_lines_(header_lines), visit_(visit) {}

  /// A word or a line may go on in the next part.
  void scan(std::string_view part) {
    for (const char c : part) {
      if (c == '\n' || c == '\r') {
        end_word();
        if (c == '\r' || previous_ != '\r') ++line_;
        in_comment_ = false;
      } else if (c == '#') {
        in_comment_ = true;
      } else if (is_separator(c)) {
        end_word();
      } else if (!in_comment_ && line_ > header_lines_) {
        word_ += c;
        if (word_ == kUtf8ByteOrderMark) word_.clear();
        if (word_.size() > kLongestNumber) refuse();
      }
      previous_ = c;
    }
  }

  void end_word() {
    if (word_.empty()) return;
    // Far faster than the standard library's streams, and the same in every locale.
    const wuffs_base__result_f64 number =
        wuffs_base__parse_number_f64({reinterpret_cast<uint8_t*>(word_.data()), word_.size()},
                                     WUFFS_BASE__PARSE_NUMBER_XXX__ALLOW_MULTIPLE_LEADING_ZEROES);
    if (!number.status.is_ok()) refuse();
    visit_(number.value, std::ranges::none_of(word_, [](char c) { return c == '.' || c > '9'; }));
    word_.clear();
  }

 private:
  [[noreturn]] void refuse() const {
    throw InputError(name_, "line " + std::to_string(line_) + " holds more than numbers",
                     "Write the values as decimal numbers, one on each line");
  }

  std::string_view name_;
  size_t header_lines_;
  const NumberVisitor& visit_;
  std::string word_;
  uint64_t line_ = 1;
  char previous_ = '\n';
  bool in_comment_ = false;
};

}  // namespace

void for_each_number(const File& file, std::string_view name, size_t header_lines,
                     const NumberVisitor& visit) {
  NumberScanner scanner(name, header_lines, visit);
  if (has_wide_characters(read_some(file, 0, 64))) {
    scanner.scan(read_text(file, name));
  } else {
    for (uint64_t offset = 0; offset < file.size(); offset += kScannedBytes) {
      scanner.scan(read_some(file, offset, kScannedBytes));
    }
  }
  scanner.end_word();
}

}  // namespace quantscope::inline io
