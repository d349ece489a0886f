#include "core/io/natural_order.h"

#include <algorithm>
#include <cstddef>
#include <utility>

namespace quantscope::inline io {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool starts_with_digit(std::string_view text) { return text.front() >= '0' && text.front() <= '9'; }

/// Removes the number that starts the text, and returns it in a form that sorts by value.
std::pair<size_t, std::string_view> take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return {digits.size(), digits};
}

}  // namespace

bool NaturalOrder::operator()(std::string_view a, std::string_view b) const {
  std::string_view x = a;
  std::string_view y = b;
  while (!x.empty() && !y.empty()) {
    if (starts_with_digit(x) && starts_with_digit(y)) {
      const auto first = take_number(x);
      const auto second = take_number(y);
      if (first != second) return first < second;
    } else if (x.front() == y.front()) {
      x.remove_prefix(1);
      y.remove_prefix(1);
    } else {
      break;
    }
  }
  return x != y ? x < y : a < b;
}

}  // namespace quantscope::inline io
